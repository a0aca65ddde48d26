test('metrics', executable('metrics_tests', 'render_test.cpp', dependencies: [checked_header_only, catch_dep]),
     suite: 'sanitized')

spool_page = executable('spool_page', 'spool_page.cpp', dependencies: unoptimized_header_only)
test('metrics-promtool', python, args: [files('promtool_test.py'), spool_page], depends: spool_page)
