# The comparisons with other clients are built by bench/run, which also fetches those clients.
micro_needs = [optimized, catch_dep, codecs_dep]
once = ['--benchmark-samples=1', '--benchmark-warmup-time=0', '--benchmark-no-analysis']

# As tests, they only check that what they time does its work.
micro = executable('micro', 'parts/buffering.cpp', 'parts/bytes.cpp', dependencies: micro_needs)
benchmark('micro', micro, timeout: 900)
test('bench-parts', micro, args: once, timeout: 120)

own_policy = executable('benchmark_own_policy', '../docs/examples/benchmark_own_policy.cpp', dependencies: micro_needs)
test('bench-example', own_policy, args: once, timeout: 120)
