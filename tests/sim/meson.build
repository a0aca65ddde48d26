# Header-only, so that the core is optimized too.
test(
  'sim',
  executable('simulator', 'main.cpp', dependencies: [checked_header_only, parts['lz4']], cpp_args: '-O1'),
  args: ['1', '2000'],
  env: {'ASAN_OPTIONS': 'abort_on_error=1', 'UBSAN_OPTIONS': 'abort_on_error=1'},  # So that the seed is printed.
  suite: 'sanitized',
  timeout: 600,
)
test('sim-planted', python, args: files('planted_test.py'), timeout: 900)
