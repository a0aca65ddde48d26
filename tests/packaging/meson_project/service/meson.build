foreach mode, kurier : modes
  executable('service-' + mode, '../main.cpp', '../service.cpp', link_with: [greetings, orders[mode]],
             dependencies: mode == 'separate' ? separate_spool : kurier)
endforeach
