# Header-only, so that the core is optimized too.
simulator = executable('simulator', 'main.cpp', dependencies: [checked_header_only, parts['lz4']], cpp_args: '-O1')
foreach name, seeds : {'sim': ['1', '2000'], 'sim-spool': ['spool', '1', '500']}
  test(
    name,
    simulator,
    args: seeds,
    env: {'ASAN_OPTIONS': 'abort_on_error=1', 'UBSAN_OPTIONS': 'abort_on_error=1'},  # So that the seed is printed.
    suite: 'sanitized',
    timeout: 600,
  )
endforeach

test('sim-planted', python, args: files('planted_test.py'), timeout: 900)
