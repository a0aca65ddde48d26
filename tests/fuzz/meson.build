if not can_fuzz
  subdir_done()
endif

fuzzer_program = executable(
  'fuzzer',
  'main.cpp',
  'batches.cpp',
  'replies.cpp',
  dependencies: [fuzzed, golden_dep, codecs_dep],
)
test('fuzz', python, args: [files('run'), 'smoke', '--fuzzer', fuzzer_program], suite: 'sanitized', timeout: 300)
