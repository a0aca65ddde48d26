test(
  'sign_in',
  executable(
    'sign_in_tests',
    'aws_chain_test.cpp',
    'aws_mechanism_test.cpp',
    'aws_profile_test.cpp',
    'azure_test.cpp',
    'google_test.cpp',
    'kerberos_test.cpp',
    'manual_test.cpp',
    'oidc_test.cpp',
    'policy_test.cpp',
    dependencies: [checked, sign_in['checked'], catch_dep],
  ),
  workdir: meson.project_source_root(),
  suite: 'sanitized',
  timeout: 300,
)

if can_fuzz
  test(
    'sign_in-fuzz',
    executable('sign_in_fuzzer', 'fuzz.cpp', dependencies: [fuzzed, parts['oidc']]),
    args: ['-seed=1', '-runs=4000', '-dict=' + meson.current_source_dir() / 'fuzz.dict'],
    suite: 'sanitized',
    timeout: 300,
  )
endif
