test(
  'security',
  executable(
    'security_tests',
    'authenticator_test.cpp',
    'connector_test.cpp',
    'oauthbearer_test.cpp',
    'scram_test.cpp',
    'tls_algorithms_test.cpp',
    'tls_jks_test.cpp',
    'tls_store_test.cpp',
    'tls_stream_test.cpp',
    link_whole: static_library('two_addresses', '../producer/two_addresses.cpp', dependencies: checked_header_only),
    dependencies: [checked, catch_dep, tls_dep],
  ),
  suite: 'sanitized',
  timeout: 300,
)

# The order in which statics are made and destroyed differs between the compile modes.
foreach mode, kind : {'header-only': unoptimized_header_only, 'separate': unoptimized}
  at_exit = executable('at_exit_' + mode.underscorify(), 'at_exit.cpp', dependencies: [kind, tls_dep])
  test(
    'security-exit-' + mode,
    python,
    args: ['-B', '-m', 'unittest', '-v', 'exit_test'],
    env: {
      'KURIER_AT_EXIT': at_exit.full_path(),
      'PYTHONPATH': '@0@/../peers:@0@/../kafka'.format(meson.current_source_dir()),
    },
    depends: at_exit,
    workdir: meson.current_source_dir(),
    timeout: 1200,
  )
endforeach

if can_fuzz
  test(
    'security-fuzz',
    executable('security_fuzzer', 'fuzz.cpp', dependencies: [fuzzed, tls_dep]),
    args: ['-seed=1', '-runs=20000', '-dict=' + meson.current_source_dir() / 'fuzz.dict'],
    suite: 'sanitized',
    timeout: 300,
  )
endif
