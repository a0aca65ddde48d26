test('docs', python, args: [files('docs_test.py'), meson.project_build_root()])
