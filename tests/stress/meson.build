stress_tests = executable('stress_tests', 'races_test.cpp', 'spool_races_test.cpp',
                          dependencies: [raced, catch_dep, parts['lz4']])
test('stress', stress_tests, suite: 'sanitized', timeout: 600)
