kafka_driver = executable('kafka_driver', 'driver.cpp', dependencies: [checked, sign_in['checked']])
sasl_example = executable('own_sasl_mechanism', '../../docs/examples/own_sasl_mechanism.cpp', dependencies: unoptimized)
# It reads the size of the heap, which a sanitizer would hide.
kerberos_users = executable('kerberos_users', 'kerberos_users.cpp', '../../include' / separate_sources['separate-kerberos'],
                            dependencies: [unoptimized, parts['kerberos']])
spool_driver = executable('spool_driver', 'spool_driver.cpp', dependencies: [checked, spool['checked'], parts['runtime']])
checked_console = executable('checked_console', '../../docs/examples/console_producer.cpp',
                             dependencies: [checked, sign_in['checked'], spool['checked']])

# The classes of each run share one cluster.
kafka_runs = {
  'kafka-chaos': ['chaos_test.Audit', 'chaos_test.Short', 'chaos_test.Coordinator', 'spool_test.Short'],
  'kafka-newest': ['records_test.Newest', 'transactions_test.V2', 'transactions_test.V1', 'transactions_test.Upgrade',
                   'operating_test.Newest', 'spool_test.Newest', 'records_test.Wiped'],
  'kafka-security': ['security_test'],
  'kafka-oidc': ['oidc_test'],
  'kafka-aws': ['aws_test'],
  'kafka-kerberos': ['kerberos_test'],
  'kafka-oldest': ['records_test.Oldest', 'transactions_test.Oldest', 'operating_test.Oldest', 'spool_test.Oldest'],
}
foreach name, classes : kafka_runs
  test(
    name,
    python,
    args: ['-B', '-m', 'unittest', '-v', classes],
    env: {
      'KURIER_DRIVER': kafka_driver.full_path(),
      'KURIER_SASL_EXAMPLE': sasl_example.full_path(),
      'KURIER_KERBEROS_USERS': kerberos_users.full_path(),
      'KURIER_SPOOL_DRIVER': spool_driver.full_path(),
      'KURIER_CONSOLE': checked_console.full_path(),
      'KURIER_EXAMPLES': meson.project_build_root() / 'docs/examples',
    },
    depends: [kafka_driver, sasl_example, kerberos_users, spool_driver, checked_console, examples['port_forward'],
              examples['socks5_proxy']],
    workdir: meson.current_source_dir(),
    suite: 'sanitized',
    timeout: 1200,
  )
endforeach

protos = meson.current_source_dir() / 'protos'
registry_driver = executable(
  'registry_driver',
  'registry_driver.cpp',
  protoc.process(protos / 'depot/shipment.proto', protos / 'depot/common/weight.proto',
                 protos / 'depot/common/unit.proto', preserve_path_from: protos),
  dependencies: [checked, registry['checked'], tls_dep, avro],
)
test(
  'kafka-registry',
  python,
  args: ['-B', '-m', 'unittest', '-v', 'registry_test'],
  env: {'KURIER_DRIVER': registry_driver.full_path(), 'KURIER_EXAMPLES': meson.project_build_root() / 'docs/examples'},
  depends: [registry_driver, examples['protobuf_orders'], examples['testing_with_mock_registry']],
  workdir: meson.current_source_dir(),
  suite: 'sanitized',
  timeout: 1200,
)
