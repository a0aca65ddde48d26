# Defines kurier::kurier for the headers in kurier_INCLUDE_DIR if Boost is there, a target for each opt-in part whose
# libraries are there, and the targets for separate compilation. Both find_package and add_subdirectory come here.

function(kurier_add_target name)
  add_library(kurier::${name} INTERFACE IMPORTED ${kurier_TARGET_SCOPE})
  target_link_libraries(kurier::${name} INTERFACE ${ARGN})
endfunction()

# Few of these libraries ship CMake files on every system, so they are found by header and library.
function(kurier_add_part part header library)
  find_path(kurier_${part}_INCLUDE_DIR ${header})
  find_library(kurier_${part}_LIBRARY ${library})
  mark_as_advanced(kurier_${part}_INCLUDE_DIR kurier_${part}_LIBRARY)
  if(kurier_${part}_INCLUDE_DIR AND kurier_${part}_LIBRARY)
    kurier_add_target(${part} kurier::kurier ${ARGN} "${kurier_${part}_LIBRARY}")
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

kurier_add_part(gzip zlib.h z)
kurier_add_part(snappy snappy.h snappy)
kurier_add_part(lz4 lz4frame.h lz4)
kurier_add_part(zstd zstd.h zstd)
kurier_add_part(libdeflate libdeflate.h deflate)
kurier_add_part(kerberos gssapi/gssapi_ext.h gssapi_krb5)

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

find_package(CURL 7.77 QUIET)
find_package(nlohmann_json 3.10 QUIET)
if(TARGET kurier::tls AND TARGET CURL::libcurl AND TARGET nlohmann_json::nlohmann_json)
  foreach(kurier_part oidc aws google azure)
    kurier_add_target(${kurier_part} kurier::tls CURL::libcurl nlohmann_json::nlohmann_json)
  endforeach()
else()
  message(STATUS "kurier::oidc, aws, google and azure are not available: they need OpenSSL, libcurl and nlohmann_json")
endif()

if(TARGET CURL::libcurl AND TARGET nlohmann_json::nlohmann_json)
  kurier_add_target(registry kurier::kurier CURL::libcurl nlohmann_json::nlohmann_json)
  # The project's own Protobuf comes first. find_package is not called here: the targets that it makes would clash with
  # those of a project that finds or builds Protobuf later, in another way.
  if(TARGET protobuf::libprotobuf)
    kurier_add_target(protobuf kurier::registry protobuf::libprotobuf)
  else()
    kurier_add_part(protobuf google/protobuf/message.h protobuf kurier::registry)
  endif()
else()
  message(STATUS "kurier::registry and protobuf are not available: they need libcurl and nlohmann_json")
endif()

if(TARGET kurier::runtime AND TARGET kurier::oidc AND TARGET kurier::kerberos)
  kurier_add_target(full kurier::runtime kurier::oidc kurier::aws kurier::google kurier::azure kurier::kerberos)
endif()

# Where C++ is not enabled, a library of C++ sources is an error even if nothing links it.
if(CMAKE_CXX_COMPILER_LOADED)
  kurier_add_separate(separate kurier.cpp kurier::kurier)
  kurier_add_separate(separate-spool kurier_spool.cpp kurier::separate)
  foreach(kurier_part tls oidc aws google azure kerberos registry)
    if(TARGET kurier::${kurier_part})
      kurier_add_separate(separate-${kurier_part} kurier_${kurier_part}.cpp kurier::separate kurier::${kurier_part})
    endif()
  endforeach()
  if(TARGET kurier::protobuf)
    kurier_add_separate(separate-protobuf kurier_protobuf.cpp kurier::separate-registry kurier::protobuf)
  endif()
  if(TARGET kurier::full)
    kurier_add_target(separate-full kurier::full kurier::separate-tls kurier::separate-oidc kurier::separate-aws
                      kurier::separate-google kurier::separate-azure kurier::separate-kerberos)
  endif()
endif()
