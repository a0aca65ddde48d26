cmake_minimum_required(VERSION 3.18)
project(service CXX)

set(PARTS gzip snappy lz4 zstd libdeflate tls runtime oidc aws google azure kerberos full registry protobuf
    CACHE STRING "The opt-in parts to ask for")
set(MODES "" CACHE STRING "The targets to build the service with: kurier, separate")
set(CMAKE_CXX_EXTENSIONS OFF)

if(KURIER_URL)
  include(FetchContent)
  FetchContent_Declare(kurier GIT_REPOSITORY ${KURIER_URL} GIT_TAG main SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(kurier)
endif()

macro(find_kurier)
  if(NOT KURIER_URL)
    find_package(kurier 1.0 REQUIRED COMPONENTS ${ARGN})
  endif()
endmacro()

# These come first, so that each has to find kurier by itself.
if(MODES)
  add_subdirectory(libraries)
  add_subdirectory(service)
endif()

find_kurier(${PARTS})

add_executable(core core.cpp)
target_link_libraries(core PRIVATE kurier::kurier)

if(PARTS)
  list(TRANSFORM PARTS PREPEND kurier:: OUTPUT_VARIABLE targets)
  add_executable(parts parts.cpp)
  target_link_libraries(parts PRIVATE ${targets})
  if("separate" IN_LIST MODES)
    add_executable(parts-separate parts.cpp)
    target_link_libraries(parts-separate PRIVATE kurier::gzip kurier::separate-full kurier::separate-protobuf)
  endif()
endif()
