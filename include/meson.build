# What `meson install` installs: the headers, the sources for separate compilation, and the files by which pkg-config
# and CMake find them.
install_subdir('kurier', install_dir: get_option('includedir'))

pkgconfig = import('pkgconfig')
pkgconfig.generate(
  name: 'kurier',
  description: 'A header-only producer toolkit for Apache Kafka',
  libraries: [boost_dep.as_system('non-system'), dependency('threads')],
  extra_cflags: cpp20,
  install_dir: get_option('datadir') / 'pkgconfig',
)
foreach part, names : part_libraries
  pkgconfig.generate(
    name: 'kurier-' + part,
    description: 'kurier with ' + ', '.join(names),
    requires: ['kurier', names],
    install_dir: get_option('datadir') / 'pkgconfig',
  )
endforeach

# pkg-config cannot have a file compiled, so these name it in the variable `source`.
foreach name, source : separate_sources
  required = [name == 'separate' ? 'kurier' : 'kurier-' + separate_bases[name]]
  part = name.split('-')[-1]
  if part in part_libraries
    required += 'kurier-' + part
  endif
  pkgconfig.generate(
    name: 'kurier-' + name,
    description: 'kurier, for a program that compiles ' + source,
    requires: required,
    extra_cflags: separate_macro,
    variables: {'source': '${includedir}' / source},
    install_dir: get_option('datadir') / 'pkgconfig',
  )
endforeach

cmake_dir = 'share/cmake/kurier'
install_data('cmake/kurier-targets.cmake', install_dir: cmake_dir)
foreach file : ['kurier-config.cmake', 'kurier-config-version.cmake']
  configure_file(
    input: 'cmake' / file + '.in',
    output: file,
    format: 'cmake@',
    configuration: {
      'PROJECT_VERSION': meson.project_version(),
      'PROJECT_VERSION_MAJOR': meson.project_version().split('.')[0],
      'relative_include_dir': '../../..' / get_option('includedir'),
    },
    install_dir: cmake_dir,
  )
endforeach
