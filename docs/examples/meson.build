# Each example, with the opt-in parts that it needs. tests/examples runs them.
examples = {}
foreach name, needs : {
  'by_hand': [],
  'console_producer': [sign_in['unoptimized'], spool['unoptimized']],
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
  'spooling': spool['unoptimized'],
  'testing_with_mock_cluster': [],
  'trace_headers': [],
  'transactions': [],
}
  examples += {name: executable(name, name + '.cpp', dependencies: [unoptimized, needs])}
endforeach

# tests/kafka runs these, beside its other programs with a schema registry.
foreach name, protos : {'protobuf_orders': protoc.process('order.proto'), 'testing_with_mock_registry': []}
  examples += {name: executable(name, name + '.cpp', protos, dependencies: [checked, registry['checked']])}
endforeach
