test('packaging-headers', python, args: files('headers_test.py'), timeout: 900)
test('packaging-layers', python, args: files('layers_test.py'))
test('packaging-routes', python, args: files('routes_test.py'), timeout: 1200)
