test(
  'security',
  executable(
    'security_tests',
    'authenticator_test.cpp',
    'oauthbearer_test.cpp',
    'scram_test.cpp',
    'tls_store_test.cpp',
    'tls_stream_test.cpp',
    dependencies: [checked, catch_dep, tls_dep],
  ),
  suite: 'sanitized',
  timeout: 300,
)

if can_fuzz
  test(
    'security-fuzz',
    executable('security_fuzzer', 'fuzz.cpp', dependencies: [fuzzed, tls_dep]),
    args: ['-seed=1', '-runs=20000', '-dict=' + meson.current_source_dir() / 'fuzz.dict'],
    suite: 'sanitized',
    timeout: 300,
  )
endif
