registry_tests = executable(
  'registry_tests',
  'avro_test.cpp',
  'json_test.cpp',
  'lookup_test.cpp',
  'mock_test.cpp',
  'producer_test.cpp',
  'protobuf_test.cpp',
  'settings_test.cpp',
  protoc.process(
    'protos/format_legacy.proto',
    'protos/format_line.proto',
    'protos/format_money.proto',
    'protos/format_order.proto',
  ),
  link_whole: stand_ins,
  dependencies: [checked, registry['checked'], catch_dep],
)
test('registry', registry_tests, workdir: meson.project_source_root(), suite: 'sanitized', timeout: 300)

if can_fuzz
  test(
    'registry-fuzz',
    executable('registry_fuzzer', 'fuzz.cpp', dependencies: [fuzzed, parts['protobuf']]),
    args: ['-seed=1', '-runs=4000', '-dict=' + meson.current_source_dir() / 'fuzz.dict'],
    suite: 'sanitized',
    timeout: 300,
  )
endif
