project('service', 'cpp', default_options: 'buildtype=plain')

executable('core', 'core.cpp', dependencies: dependency('kurier'))

if get_option('parts')
  parts = [dependency('kurier-gzip'), dependency('kurier-runtime')]
  executable('parts', 'parts.cpp', dependencies: parts)
  foreach part : ['snappy', 'lz4', 'zstd', 'libdeflate', 'tls']
    dependency('kurier-' + part)
  endforeach
endif

if not get_option('service')
  subdir_done()
endif

separate = dependency('kurier-separate')
if separate.type_name() != 'internal'
  compiled = static_library('kurier', separate.get_variable('source'), dependencies: separate, build_by_default: false)
  separate = declare_dependency(link_with: compiled, dependencies: separate)
endif

separate_tls = dependency('kurier-separate-tls')
if separate_tls.type_name() != 'internal'
  compiled = static_library('kurier-tls', separate_tls.get_variable('source'), dependencies: separate_tls)
  separate_tls = declare_dependency(link_with: compiled, dependencies: [separate_tls, separate])
endif
executable('parts-separate', 'parts.cpp', dependencies: [parts, separate_tls])

modes = {'kurier': dependency('kurier'), 'separate': separate}
subdir('libraries')
subdir('service')
