test(
  'config',
  executable(
    'config_tests',
    'dialect_test.cpp',
    'environment_test.cpp',
    'file_test.cpp',
    'logging_test.cpp',
    'manual_test.cpp',
    'prefix_test.cpp',
    'registry_test.cpp',
    'security_test.cpp',
    'set_test.cpp',
    'stranger_test.cpp',
    'topic_test.cpp',
    'validate_test.cpp',
    dependencies: [checked, catch_dep],
  ),
  workdir: meson.project_source_root(),
  suite: 'sanitized',
)

if can_fuzz
  test(
    'config-fuzz',
    executable('fuzz_properties', 'fuzz_properties.cpp', dependencies: fuzzed),
    args: [
      '-seed=1',
      '-runs=2000',
      '-seed_inputs=' + ','.join([
        meson.current_source_dir() / 'application.properties',
        meson.current_source_dir() / 'java.properties',
        meson.current_source_dir() / 'librdkafka.properties',
        meson.current_source_dir() / 'topics.properties',
        meson.current_source_dir() / 'variables.env',
      ]),
    ],
    suite: 'sanitized',
    timeout: 300,
  )
endif
