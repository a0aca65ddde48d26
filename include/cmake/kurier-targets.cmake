# Defines kurier::kurier for the headers in kurier_INCLUDE_DIR if Boost is there, a target for each opt-in part whose
# libraries are there, and the targets for separate compilation. Both find_package and add_subdirectory come here.

function(kurier_add_target name)
  add_library(kurier::${name} INTERFACE IMPORTED ${kurier_TARGET_SCOPE})
  target_link_libraries(kurier::${name} INTERFACE ${ARGN})
endfunction()

# Few of the codecs ship CMake files on every system, so they are found by header and library.
function(kurier_add_codec part header library)
  find_path(kurier_${part}_INCLUDE_DIR ${header})
  find_library(kurier_${part}_LIBRARY ${library})
  mark_as_advanced(kurier_${part}_INCLUDE_DIR kurier_${part}_LIBRARY)
  if(kurier_${part}_INCLUDE_DIR AND kurier_${part}_LIBRARY)
    kurier_add_target(${part} kurier::kurier "${kurier_${part}_LIBRARY}")
    target_include_directories(kurier::${part} INTERFACE "${kurier_${part}_INCLUDE_DIR}")
  else()
    message(STATUS "kurier::${part} is not available: ${header} or lib${library} was not found")
  endif()
endfunction()

# find_package makes imported targets anew in each directory, but they all share one library. Users link the imported
# target, so that install(EXPORT) of their own does not ask for the library.
function(kurier_add_separate name source)
  if(NOT TARGET kurier-${name})
    add_library(kurier-${name} STATIC EXCLUDE_FROM_ALL "${kurier_INCLUDE_DIR}/kurier/src/${source}")
    set_target_properties(kurier-${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_definitions(kurier-${name} PRIVATE KURIER_SEPARATE_COMPILATION)
    target_link_libraries(kurier-${name} PRIVATE ${ARGN})
  endif()
  kurier_add_target(${name} kurier-${name} ${ARGN})
  target_compile_definitions(kurier::${name} INTERFACE KURIER_SEPARATE_COMPILATION)
endfunction()

function(kurier_add_core)
  set(THREADS_PREFER_PTHREAD_FLAG TRUE)
  find_package(Threads REQUIRED)

  # The project's own Boost comes first, so that a program never mixes two.
  if(NOT TARGET Boost::headers)
    find_package(Boost 1.81 CONFIG QUIET)
  endif()
  if(TARGET Boost::headers)
    kurier_add_target(kurier Boost::headers Threads::Threads)
  else()
    find_path(Boost_INCLUDE_DIR boost/asio/any_completion_handler.hpp HINTS ${BOOST_ROOT} ENV BOOST_ROOT
              PATH_SUFFIXES include)
    if(NOT Boost_INCLUDE_DIR)
      return()
    endif()
    kurier_add_target(kurier Threads::Threads)
    target_include_directories(kurier::kurier INTERFACE "${Boost_INCLUDE_DIR}")
  endif()
  target_include_directories(kurier::kurier INTERFACE "${kurier_INCLUDE_DIR}")
  target_compile_features(kurier::kurier INTERFACE cxx_std_20)
endfunction()

if(TARGET kurier::kurier)
  return()
endif()
kurier_add_core()
if(NOT TARGET kurier::kurier)
  return()
endif()

kurier_add_codec(gzip zlib.h z)
kurier_add_codec(snappy snappy.h snappy)
kurier_add_codec(lz4 lz4frame.h lz4)
kurier_add_codec(zstd zstd.h zstd)
kurier_add_codec(libdeflate libdeflate.h deflate)

find_package(OpenSSL QUIET)
if(TARGET OpenSSL::SSL)
  kurier_add_target(tls kurier::kurier OpenSSL::SSL OpenSSL::Crypto)
else()
  message(STATUS "kurier::tls is not available: OpenSSL was not found")
endif()

if(TARGET kurier::snappy AND TARGET kurier::lz4 AND TARGET kurier::zstd AND TARGET kurier::libdeflate
   AND TARGET kurier::tls)
  kurier_add_target(runtime kurier::snappy kurier::lz4 kurier::zstd kurier::libdeflate kurier::tls)
endif()

# Where C++ is not enabled, a library of C++ sources is an error even if nothing links it.
if(CMAKE_CXX_COMPILER_LOADED)
  kurier_add_separate(separate kurier.cpp kurier::kurier)
  if(TARGET kurier::tls)
    kurier_add_separate(separate-tls kurier_tls.cpp kurier::separate kurier::tls)
  endif()
endif()
