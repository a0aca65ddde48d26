core_tests = executable(
  'core_tests',
  'accumulator_test.cpp',
  'arena_test.cpp',
  'buffer_pool_test.cpp',
  'lock_test.cpp',
  'metadata_test.cpp',
  'partitioner_test.cpp',
  'policies_test.cpp',
  'polling_test.cpp',
  dependencies: [checked, catch_dep, parts['lz4']],
)
test('core', core_tests, suite: 'sanitized', timeout: 120)
test('core-compile-errors', python, args: files('compile_errors_test.py'), timeout: 120)
