project('service', 'cpp', default_options: 'buildtype=plain')

executable('core', 'core.cpp', dependencies: dependency('kurier'))

if get_option('parts')
  parts = [dependency('kurier-gzip'), dependency('kurier-full'), dependency('kurier-protobuf')]
  executable('parts', 'parts.cpp', dependencies: parts)
  foreach part : ['snappy', 'lz4', 'zstd', 'libdeflate', 'tls', 'runtime', 'oidc', 'aws', 'google', 'azure', 'kerberos',
                  'registry']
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

if dependency('kurier-separate').type_name() == 'internal'
  separate_parts = [dependency('kurier-separate-full'), dependency('kurier-separate-protobuf')]
else
  separate_parts = []
  foreach name : ['tls', 'oidc', 'aws', 'google', 'azure', 'kerberos', 'protobuf', 'registry']
    part = dependency('kurier-separate-' + name)
    compiled = static_library('kurier-' + name, part.get_variable('source'), dependencies: part)
    separate_parts += declare_dependency(link_with: compiled, dependencies: [part, separate])
  endforeach
endif
executable('parts-separate', 'parts.cpp', dependencies: [parts, separate_parts])

separate_spool = dependency('kurier-separate-spool')
if separate_spool.type_name() != 'internal'
  compiled = static_library('kurier-spool', separate_spool.get_variable('source'), dependencies: separate_spool)
  separate_spool = declare_dependency(link_with: compiled, dependencies: [separate_spool, separate])
endif

modes = {'kurier': dependency('kurier'), 'separate': separate}
subdir('libraries')
subdir('service')
