# The comparisons with other clients are built by bench/run, which also fetches those clients.
micro_needs = [optimized, catch_dep, codecs_dep]
benchmark('micro', executable('micro', 'parts/buffering.cpp', 'parts/bytes.cpp', dependencies: micro_needs), timeout: 900)

own_policy = executable('benchmark_own_policy', '../docs/examples/benchmark_own_policy.cpp', dependencies: micro_needs)
test('bench-example', own_policy, args: ['--benchmark-samples=1', '--benchmark-warmup-time=0', '--benchmark-no-analysis'],
     timeout: 120)
