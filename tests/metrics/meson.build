test('metrics', executable('metrics_tests', 'render_test.cpp', dependencies: [checked_header_only, catch_dep]),
     suite: 'sanitized')
