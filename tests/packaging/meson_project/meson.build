project('service', 'cpp')

executable('core', 'core.cpp', dependencies: dependency('kurier'))

if get_option('parts')
  executable('parts', 'parts.cpp', dependencies: [dependency('kurier-gzip'), dependency('kurier-runtime')])
  foreach part : ['snappy', 'lz4', 'zstd', 'libdeflate', 'tls']
    dependency('kurier-' + part)
  endforeach
endif
