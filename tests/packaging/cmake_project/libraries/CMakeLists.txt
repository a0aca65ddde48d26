find_kurier(separate)

add_library(greetings STATIC ../greetings.cpp)
target_link_libraries(greetings PUBLIC kurier::kurier)

foreach(mode IN LISTS MODES)
  add_library(orders-${mode} SHARED ../orders.cpp)
  target_link_libraries(orders-${mode} PUBLIC kurier::${mode})
  install(TARGETS orders-${mode} EXPORT orders)
endforeach()
install(EXPORT orders DESTINATION share/cmake/orders)
