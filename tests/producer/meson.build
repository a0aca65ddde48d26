producer_tests = executable(
  'producer_tests',
  'async_test.cpp',
  'buffer_test.cpp',
  'causes_test.cpp',
  'cost_test.cpp',
  'faults_test.cpp',
  'guest_test.cpp',
  'lifetime_test.cpp',
  'new_log_test.cpp',
  'other_brokers_test.cpp',
  'producer_ref_test.cpp',
  'sending_test.cpp',
  'transactions_test.cpp',
  'waiting_test.cpp',
  link_whole: static_library('stand_ins', 'counting_new.cpp', 'two_addresses.cpp', dependencies: checked_header_only),
  dependencies: [checked, catch_dep, parts['lz4']],
)
test('producer', producer_tests, suite: 'sanitized', timeout: 600)
