find_kurier(separate)

foreach(mode IN LISTS MODES)
  add_executable(service-${mode} ../main.cpp ../service.cpp)
  target_link_libraries(service-${mode} PRIVATE greetings orders-${mode} kurier::${mode})
endforeach()
