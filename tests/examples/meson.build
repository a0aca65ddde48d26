foreach name, programs : {
  'console': ['console_producer'],
  'programs': ['by_hand', 'coroutines', 'dead_letters', 'own_policies', 'print_cluster', 'quick_start',
               'sending_faster', 'spooling', 'testing_with_mock_cluster', 'trace_headers', 'transactions'],
  'prometheus': ['console_producer'],
  'sending': ['sending'],
  'shipping': ['console_producer'],
}
  needed = [examples['embedded_cluster']]
  foreach program : programs
    needed += examples[program]
  endforeach
  test(
    'examples-' + name,
    python,
    args: files(name + '_test.py'),
    env: {'KURIER_EXAMPLES': meson.project_build_root() / 'docs/examples'},
    depends: needed,
    timeout: 300,
  )
endforeach
