# For FetchContent (SOURCE_SUBDIR include), add_subdirectory and `cmake --install`.
cmake_minimum_required(VERSION 3.18)

file(STRINGS ../meson.build version_line REGEX "^  version: " LIMIT_COUNT 1)
string(REGEX MATCH "[0-9.]+" version "${version_line}")
project(kurier VERSION ${version} LANGUAGES CXX)

set(kurier_INCLUDE_DIR "${PROJECT_SOURCE_DIR}")
set(kurier_TARGET_SCOPE GLOBAL)
include(cmake/kurier-targets.cmake)
if(NOT TARGET kurier::kurier)
  message(FATAL_ERROR "kurier needs the headers of Boost 1.81 or later")
endif()

if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(relative_include_dir ../../../include)
  foreach(file kurier-config.cmake kurier-config-version.cmake)
    configure_file(cmake/${file}.in ${file} @ONLY)
    install(FILES "${PROJECT_BINARY_DIR}/${file}" DESTINATION share/cmake/kurier)
  endforeach()
  install(FILES cmake/kurier-targets.cmake DESTINATION share/cmake/kurier)
  install(DIRECTORY kurier DESTINATION include)
endif()
