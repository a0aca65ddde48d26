# What the tests, the examples and the benchmarks are built with.
python = find_program('python3')

codecs_dep = declare_dependency(
  dependencies: [parts['gzip'], parts['snappy'], parts['lz4'], parts['zstd'], parts['libdeflate']],
)
tls_dep = parts['tls']

# Every program depends on one of `checked`, `raced`, `fuzzed`, `optimized` and `unoptimized`. Tests that use the first
# three belong to the suite "sanitized", which tests/run builds with clang; it builds all others with g++.
sanitize = get_option('sanitize')
address = sanitize ? ['-fsanitize=address,undefined', '-fno-sanitize-recover=all', '-g1'] : []
thread = sanitize ? ['-fsanitize=thread', '-g1'] : []
fuzzer = ['-fsanitize=fuzzer,address,undefined', '-fno-sanitize-recover=all', '-g1']
can_fuzz = sanitize and cpp.get_id() == 'clang'

# g++ takes the files of a unit for headers, and would warn of each member whose type is in an unnamed namespace.
warnings = ['-Wconversion', '-Wshadow'] + (cpp.get_id() == 'gcc' ? ['-Wno-subobject-linkage'] : [])

unoptimized = declare_dependency(dependencies: kurier_dep, include_directories: '..', compile_args: warnings)
optimized = declare_dependency(dependencies: unoptimized, compile_args: '-O2')
checked = declare_dependency(
  dependencies: unoptimized,
  compile_args: address + ['-D_GLIBCXX_ASSERTIONS'],
  link_args: address,
)
raced = declare_dependency(dependencies: unoptimized, compile_args: thread, link_args: thread)
fuzzed = declare_dependency(dependencies: unoptimized, compile_args: fuzzer + ['-O1'], link_args: fuzzer)

catch_dep = declare_dependency(
  dependencies: catch2,
  link_with: static_library('catch_main', 'catch_main.cpp', dependencies: [kurier_dep, catch2]),
)
