test('mock', executable('mock_tests', 'discovery_test.cpp', 'produce_test.cpp', 'faults_test.cpp',
                        'transactions_test.cpp', 'lifetime_test.cpp', 'kcat_test.cpp',
                        dependencies: [checked_header_only, catch_dep, codecs_dep]),
     suite: 'sanitized', timeout: 300)
