golden_dep = declare_dependency(
  compile_args: '-DKURIER_GOLDEN_BYTES="@0@"'.format(meson.current_source_dir() / 'golden/bytes.txt'),
)

wire_tests = executable(
  'wire_tests',
  'batches.cpp',
  'codecs.cpp',
  'crc32c.cpp',
  'limits.cpp',
  'messages.cpp',
  'primitives.cpp',
  dependencies: [checked_header_only, catch_dep, golden_dep, codecs_dep],
)
test('wire', wire_tests, suite: 'sanitized', timeout: 120)
test('wire-golden', python, args: [files('golden/generate'), '--check'], timeout: 300)
if host_machine.cpu_family() == 'x86_64'
  test('wire-emulated', find_program('emulate_crc32c'), timeout: 120)
endif
