project(
  'kurier',
  'cpp',
  version: '1.1.0',
  meson_version: '>=0.61',
  # No build type is set here: Meson 1.8 and later would apply it to the separate targets in a user's build.
  default_options: [
    'warning_level=3',
    # Each test program is compiled as one unit, to save time.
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
web_sign_in = ['openssl', 'libcurl', 'nlohmann_json']
part_libraries = {
  'gzip': ['zlib'],
  'snappy': ['snappy'],
  'lz4': ['liblz4'],
  'zstd': ['libzstd'],
  'libdeflate': ['libdeflate'],
  'tls': ['openssl'],
  'runtime': ['snappy', 'liblz4', 'libzstd', 'libdeflate', 'openssl'],
  'oidc': web_sign_in,
  'aws': web_sign_in,
  'google': web_sign_in,
  'azure': web_sign_in,
  'kerberos': ['krb5-gssapi'],
  'registry': ['libcurl', 'nlohmann_json'],
  'protobuf': ['libcurl', 'nlohmann_json', 'protobuf'],
}
part_libraries += {'full': part_libraries['runtime'] + ['libcurl', 'nlohmann_json', 'krb5-gssapi']}
sign_in_parts = ['oidc', 'aws', 'google', 'azure', 'kerberos']
tests = get_option('tests').disable_auto_if(meson.is_subproject())
tests_required = tests.enabled() or get_option('sanitize')
parts = {}
foreach part, names : part_libraries
  libraries = []
  complete = true
  foreach name : names
    libraries += dependency(name, required: tests_required, include_type: 'system')
    complete = complete and libraries[-1].found()
  endforeach
  if complete
    parts += {part: declare_dependency(dependencies: [kurier_dep, libraries])}
    meson.override_dependency('kurier-' + part, parts[part])
  endif
endforeach

# Separate compilation. These libraries are built only if something links them, and may go into a shared library.
separate_macro = '-DKURIER_SEPARATE_COMPILATION'
separate_sources = {'separate': 'kurier/src/kurier.cpp'}
separate_needs = {'separate': kurier_dep}
separate_bases = {}  # What each links beside its own file.
foreach part : ['tls', 'registry', 'protobuf'] + sign_in_parts
  separate_sources += {'separate-' + part: 'kurier/src/kurier_' + part + '.cpp'}
  separate_bases += {'separate-' + part: part == 'protobuf' ? 'separate-registry' : 'separate'}
  if part in parts
    separate_needs += {'separate-' + part: parts[part]}
  endif
endforeach
# The spool links no library, so it is no part above.
separate_sources += {'separate-spool': 'kurier/src/kurier_spool.cpp'}
separate_bases += {'separate-spool': 'separate'}
separate_needs += {'separate-spool': kurier_dep}
separate_deps = {}
foreach name, needs : separate_needs
  base = name == 'separate' ? declare_dependency(compile_args: separate_macro) : separate_deps[separate_bases[name]]
  library = static_library(
    'kurier-' + name,
    'include' / separate_sources[name],
    dependencies: [needs, base],
    pic: true,
    build_by_default: false,
    override_options: ['unity=off', 'werror=false'],
  )
  separate_deps += {name: declare_dependency(link_with: library, dependencies: [needs, base])}
  meson.override_dependency('kurier-' + name, separate_deps[name])
endforeach
if 'full' in parts
  all_of_full = [parts['full']]
  foreach part : ['tls'] + sign_in_parts
    all_of_full += separate_deps['separate-' + part]
  endforeach
  meson.override_dependency('kurier-separate-full', declare_dependency(dependencies: all_of_full))
endif

if not meson.is_subproject()
  subdir('include')
endif

if not (tests_required or tests.auto())
  subdir_done()
endif
catch2 = dependency('catch2', version: '>=2.13', required: tests_required, include_type: 'system')
protoc_program = find_program('protoc', required: tests_required)
avro = dependency('avro-c', required: tests_required, include_type: 'system')
if catch2.found() and protoc_program.found() and avro.found() and parts.keys().length() == part_libraries.keys().length()
  subdir('tests/support')
  subdir('docs/examples')
  subdir('tests')
  subdir('bench')
else
  warning('No tests are built, as Catch2, protoc, Avro or the library of a part is missing. tests/run installs them.')
endif
