find_kurier(separate separate-spool)

foreach(mode IN LISTS MODES)
  add_executable(service-${mode} ../main.cpp ../service.cpp)
  target_link_libraries(service-${mode} PRIVATE greetings orders-${mode} kurier::${mode})
  if(mode STREQUAL "separate")
    target_link_libraries(service-${mode} PRIVATE kurier::separate-spool)
  endif()
endforeach()
