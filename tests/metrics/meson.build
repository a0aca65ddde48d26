test('metrics', executable('metrics_tests', 'render_test.cpp', dependencies: [checked, catch_dep]), suite: 'sanitized')
