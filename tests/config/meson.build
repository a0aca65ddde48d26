test(
  'config',
  executable(
    'config_tests',
    'dialect_test.cpp',
    'file_test.cpp',
    'manual_test.cpp',
    'security_test.cpp',
    'set_test.cpp',
    'stranger_test.cpp',
    'validate_test.cpp',
    dependencies: [checked, catch_dep],
  ),
  workdir: meson.project_source_root(),
  suite: 'sanitized',
)

if can_fuzz
  test(
    'config-fuzz',
    executable('fuzz_properties', 'fuzz_properties.cpp', dependencies: fuzzed),
    args: [
      '-seed=1',
      '-runs=2000',
      '-seed_inputs=' + ','.join([
        meson.current_source_dir() / 'java.properties',
        meson.current_source_dir() / 'librdkafka.properties',
      ]),
    ],
    suite: 'sanitized',
    timeout: 300,
  )
endif
