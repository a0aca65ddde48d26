producer_tests = executable(
  'producer_tests',
  'async_test.cpp',
  'buffer_test.cpp',
  'causes_test.cpp',
  'cost_test.cpp',
  'faults_test.cpp',
  'lifetime_test.cpp',
  'sending_test.cpp',
  'transactions_test.cpp',
  link_with: static_library('counting_new', 'counting_new.cpp', dependencies: checked),
  dependencies: [checked, catch_dep, parts['lz4']],
)
test('producer', producer_tests, suite: 'sanitized', timeout: 600)
