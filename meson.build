project(
  'kurier',
  'cpp',
  version: '1.1.0',
  meson_version: '>=0.61',
  default_options: [
    'warning_level=3',
    # Each program picks its own optimization (tests/support), and is compiled as one unit to save time.
    'buildtype=plain',
    'unity=on',
    'unity_size=1000',
  ],
)

cpp = meson.get_compiler('cpp')

# C++20 comes with the dependency, unless the project asks for it or a later standard anyway.
cpp20 = '-std=c++20'
has_cpp20 = cpp.get_define('__cplusplus').strip('L').to_int() >= 202002

# Meson overlooks a Boost that has no compiled library, so the compiler is asked too.
boost_in_path = cpp.compiles('#include <boost/version.hpp>\nstatic_assert(BOOST_VERSION >= 108100, "");',
                             name: 'Boost 1.81 or later')
boost_dep = dependency('boost', version: '>=1.81', include_type: 'system', required: not boost_in_path)
kurier_dep = declare_dependency(
  include_directories: 'include',
  compile_args: has_cpp20 ? [] : cpp20,
  dependencies: [boost_dep, dependency('threads')],
)
meson.override_dependency('kurier', kurier_dep)

# The opt-in parts, with the libraries that each links. A missing library matters only to those who ask for its part.
part_libraries = {
  'gzip': ['zlib'],
  'snappy': ['snappy'],
  'lz4': ['liblz4'],
  'zstd': ['libzstd'],
  'libdeflate': ['libdeflate'],
  'tls': ['openssl'],
  'runtime': ['snappy', 'liblz4', 'libzstd', 'libdeflate', 'openssl'],
}
tests = get_option('tests').disable_auto_if(meson.is_subproject())
parts = {}
foreach part, names : part_libraries
  libraries = []
  complete = true
  foreach name : names
    libraries += dependency(name, required: tests.enabled(), include_type: 'system')
    complete = complete and libraries[-1].found()
  endforeach
  if complete
    parts += {part: declare_dependency(dependencies: [kurier_dep, libraries])}
    meson.override_dependency('kurier-' + part, parts[part])
  endif
endforeach

if not meson.is_subproject()
  subdir('include')
endif

catch2 = dependency('catch2', version: '>=2.13', required: tests, include_type: 'system')
if catch2.found() and parts.keys().length() == part_libraries.keys().length()
  subdir('tests/support')
  subdir('docs/examples')
  subdir('tests')
  subdir('bench')
elif tests.allowed()
  warning('No tests are built, as Catch2, a codec library or OpenSSL is missing. tests/run installs them.')
endif
