# Each example, with the opt-in parts that it needs. tests/examples runs them.
examples = {}
foreach name, needs : {
  'by_hand': [],
  'console_producer': sign_in['unoptimized'],
  'coroutines': [],
  'dead_letters': [],
  'embedded_cluster': parts['runtime'],
  'own_policies': parts['lz4'],
  'port_forward': parts['runtime'],
  'print_cluster': [],
  'quick_start': [],
  'sending': [],
  'sending_faster': [],
  'socks5_proxy': parts['runtime'],
  'testing_with_mock_cluster': [],
  'trace_headers': [],
  'transactions': [],
}
  examples += {name: executable(name, name + '.cpp', dependencies: [unoptimized, needs])}
endforeach

# tests/kafka runs the first. tests/packaging builds the second with the line at its top, and runs that.
examples += {
  'protobuf_orders': executable('protobuf_orders', 'protobuf_orders.cpp', protoc.process('order.proto'),
                                dependencies: [checked, registry['checked']]),
  'testing_with_mock_registry': executable('testing_with_mock_registry', 'testing_with_mock_registry.cpp',
                                           dependencies: [unoptimized, registry['unoptimized']]),
}
