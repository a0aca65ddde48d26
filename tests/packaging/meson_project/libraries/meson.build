greetings = static_library('greetings', '../greetings.cpp', dependencies: dependency('kurier'), pic: false)

orders = {}
foreach mode, kurier : modes
  orders += {mode: shared_library('orders-' + mode, '../orders.cpp', dependencies: kurier)}
endforeach
