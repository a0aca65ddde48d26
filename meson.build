project(
  'kurier',
  'cpp',
  version: '1.0.0',
  meson_version: '>=0.61',
  default_options: [
    'cpp_std=c++20',
    'warning_level=3',
    # Each program picks its own optimization (tests/meson.build), and is compiled as one unit to save time.
    'buildtype=plain',
    'unity=on',
    'unity_size=1000',
  ],
)

cpp = meson.get_compiler('cpp')

boost_dep = dependency('boost', version: '>=1.81', include_type: 'system')
kurier_dep = declare_dependency(include_directories: 'include', dependencies: [boost_dep, dependency('threads')])
meson.override_dependency('kurier', kurier_dep)

# Each opt-in part, with the library that it links. A missing library matters only to those who ask for its part.
libraries = {
  'gzip': 'zlib',
  'snappy': 'snappy',
  'lz4': 'liblz4',
  'zstd': 'libzstd',
  'libdeflate': 'libdeflate',
  'tls': 'openssl',
}
parts = {}
foreach part, library : libraries
  found = dependency(library, required: false, include_type: 'system')
  if found.found()
    parts += {part: declare_dependency(dependencies: [kurier_dep, found])}
    meson.override_dependency('kurier-' + part, parts[part])
  endif
endforeach

if get_option('tests').disable_auto_if(meson.is_subproject()).allowed()
  subdir('tests')
  foreach folder : ['bench', 'docs/examples']
    if fs.exists(folder / 'meson.build')
      subdir(folder)
    endif
  endforeach
endif
