test('stress', executable('stress_tests', 'races_test.cpp', dependencies: [raced, catch_dep, parts['lz4']]),
     suite: 'sanitized', timeout: 600)
