cmake_minimum_required(VERSION 3.18)
project(service CXX)

set(PARTS gzip snappy lz4 zstd libdeflate tls runtime CACHE STRING "The opt-in parts to ask for")

if(KURIER_URL)
  include(FetchContent)
  FetchContent_Declare(kurier GIT_REPOSITORY ${KURIER_URL} GIT_TAG main SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(kurier)
else()
  find_package(kurier 1.0 REQUIRED COMPONENTS ${PARTS})
endif()

add_executable(core core.cpp)
target_link_libraries(core PRIVATE kurier::kurier)

if(PARTS)
  list(TRANSFORM PARTS PREPEND kurier:: OUTPUT_VARIABLE targets)
  add_executable(parts parts.cpp)
  target_link_libraries(parts PRIVATE ${targets})
endif()
