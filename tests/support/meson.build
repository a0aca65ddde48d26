# What the tests, the examples and the benchmarks are built with.
python = find_program('python3')

codecs_dep = declare_dependency(
  dependencies: [parts['gzip'], parts['snappy'], parts['lz4'], parts['zstd'], parts['libdeflate']],
)
tls_dep = parts['tls']

# Every program depends on one kind of build: `checked`, `checked_header_only`, `raced`, `fuzzed`, `optimized`,
# `unoptimized` or `unoptimized_header_only`. Tests that use the first four belong to the suite "sanitized", which
# tests/run builds with clang; it builds all others with g++.
sanitize = get_option('sanitize')
address = sanitize ? ['-fsanitize=address,undefined', '-fno-sanitize-recover=all', '-g1'] : []
thread = sanitize ? ['-fsanitize=thread', '-g1'] : []
fuzzer = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all', '-g1']
can_fuzz = sanitize and cpp.get_id() == 'clang'

# g++ takes the files of a unit for headers, and would warn of each member whose type is in an unnamed namespace.
warnings = ['-Wconversion', '-Wshadow'] + (cpp.get_id() == 'gcc' ? ['-Wno-subobject-linkage'] : [])

# Assertions stay on, as they do for a user who passes only -O2.
plain = declare_dependency(dependencies: kurier_dep, include_directories: '..', compile_args: warnings + '-UNDEBUG')

# These kinds are header-only. They run the default mode, or need too little of the core to wait for all of it.
unoptimized_header_only = plain
checked_header_only = declare_dependency(
  dependencies: plain,
  compile_args: address + ['-D_GLIBCXX_ASSERTIONS'],
  link_args: address,
)
optimized = declare_dependency(dependencies: plain, compile_args: '-O2')
raced = declare_dependency(dependencies: plain, compile_args: thread, link_args: thread)
fuzzed = declare_dependency(dependencies: plain, compile_args: fuzzer + ['-O1'], link_args: fuzzer)

# The programs of each of these kinds share one compiled kurier, with TLS. Those that sign in, have a
# schema registry or have a spool link one more for that.
compiled = {}
sign_in = {}
registry = {}
spool = {}
foreach kind, flags : {'unoptimized': unoptimized_header_only, 'checked': checked_header_only}
  separate_flags = declare_dependency(dependencies: flags, compile_args: separate_macro)
  library = static_library(
    'kurier_' + kind,
    '../../include' / separate_sources['separate'],
    '../../include' / separate_sources['separate-tls'],
    dependencies: [separate_flags, tls_dep],
    override_options: 'unity=off',
  )
  compiled += {kind: declare_dependency(dependencies: separate_flags, link_with: library)}
  library = static_library('sign_in_' + kind, 'sign_in.cpp', dependencies: [compiled[kind], parts['full']])
  sign_in += {kind: declare_dependency(dependencies: parts['full'], link_with: library)}
  library = static_library('registry_' + kind, 'registry.cpp', dependencies: [compiled[kind], parts['protobuf']])
  registry += {kind: declare_dependency(dependencies: parts['protobuf'], link_with: library)}
  library = static_library('spool_' + kind, '../../include/kurier/src/kurier_spool.cpp', dependencies: compiled[kind])
  spool += {kind: declare_dependency(link_with: library)}
endforeach
unoptimized = compiled['unoptimized']
checked = compiled['checked']

# `protoc.process(FILES)` among a program's sources. A file's imports lie beside it, or below `preserve_path_from`.
protoc = generator(
  python,
  arguments: [meson.current_source_dir() / 'protoc.py', protoc_program.full_path(), '@INPUT@', '@BUILD_DIR@', '@OUTPUT0@'],
  output: ['@BASENAME@.pb.h', '@BASENAME@.pb.ipp', '@BASENAME@.pb.cc'],
)

catch_dep = declare_dependency(
  dependencies: catch2,
  link_with: static_library('catch_main', 'catch_main.cpp', dependencies: [kurier_dep, catch2]),
)
