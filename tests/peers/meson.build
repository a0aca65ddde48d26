test(
  'peers',
  python,
  args: ['-B', '-m', 'unittest', '-v', 'peers_test.SystemLibrdkafka', 'peers_test.RecentLibrdkafka',
         'peers_test.Kfake', 'peers_test.SecureKfake'],
  env: {'KURIER_DRIVER': kafka_driver.full_path(), 'PYTHONPATH': meson.current_source_dir() / '../kafka'},
  depends: kafka_driver,
  workdir: meson.current_source_dir(),
  suite: 'sanitized',
  timeout: 1200,
)
