spool_tests = executable(
  'spool_tests',
  'failed_sync_test.cpp',
  'format_test.cpp',
  'spool_test.cpp',
  link_whole: stand_ins,
  dependencies: [checked, spool['checked'], registry['checked'], catch_dep, parts['lz4']],
)
test('spool', spool_tests, workdir: meson.project_source_root(), suite: 'sanitized', timeout: 300)
test('spool-page', python, args: files('page_test.py'))

if can_fuzz
  test(
    'spool-fuzz',
    executable('spool_fuzzer', 'fuzz.cpp', dependencies: fuzzed),
    args: ['-seed=1', '-runs=3000', '-max_len=200', '-timeout=10'],
    workdir: meson.project_source_root(),
    suite: 'sanitized',
    timeout: 300,
  )
endif
