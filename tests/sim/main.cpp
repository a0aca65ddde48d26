// The deterministic simulator. docs/simulator.md describes it.
//
//     simulator FIRST COUNT   runs so many seeds, and stops at the first that fails
//     simulator SEED          prints all that happens under one
//     simulator spool ...     the same for the spool

#include <unistd.h>
#include <functional>

#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

#include "application.hpp"
#include "checker.hpp"
#include "spool_program.hpp"

namespace {

using namespace std::chrono_literals;

std::string last_words;

void on_crash(int /*signal*/) { std::_Exit(::write(STDOUT_FILENO, last_words.data(), last_words.size()) < 0 ? 2 : 1); }

// Returns once each late request has arrived.
void run_to_the_end(sim::world& world, std::uint64_t seed, const sim::scenario& plan, sim::brokers& brokers,
                    const std::function<void()>& on_calm, const std::function<bool()>& finished) {
    world.in(plan.storm, [&] {
        world.note("faults stop");
        world.calm = true;
        brokers.heal();
        on_calm();
        world.in(3min, [&] {
            if (!finished()) world.violate("no progress after faults have stopped");
        });
    });
    while (world.violation.empty() && world.step()) {
    }
    if (world.violation.empty()) return;
    std::cout << "seed " << seed << ": " << world.violation << "\n0 passed, 1 failed" << std::endl;
    std::_Exit(1);  // A producer that has gone wrong is in no state to be destroyed.
}

sim::world simulate(std::uint64_t seed, bool for_spool, bool tracing) {
    last_words = "seed " + std::to_string(seed) + ": a crash\n";
    sim::world world{seed, tracing};
    const sim::scenario plan{world.dice, for_spool};
    if (tracing) std::cout << plan.settings;
    sim::history history;
    sim::brokers brokers{world, plan, history};

    if (for_spool) {
        sim::spool_program program{world, plan, brokers, history};
        run_to_the_end(
            world, seed, plan, brokers, [&] { program.on_calm(); }, [&] { return program.finished(); });
        brokers.testify();
        sim::check_spool(world, plan, history, program.account());
    } else {
        sim::application application{world, plan, brokers, history};
        run_to_the_end(
            world, seed, plan, brokers, [] {}, [&] { return application.finished(); });
        application.destroy();
        brokers.testify();
        sim::checker{world, plan, history}.run();
    }
    return world;
}

}  // namespace

void* operator new(std::size_t size) {
    void* const block = sim::failing_new::strikes() ? nullptr : std::malloc(size);
    if (block == nullptr) throw std::bad_alloc{};
    return block;
}

// Out of line, or g++ takes the two for a mismatched pair.
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }

int main(int argc, char** argv) try {
    const bool for_spool = argc > 1 && argv[1] == std::string_view{"spool"};
    if (for_spool) std::tie(argc, argv) = std::pair{argc - 1, argv + 1};
    if (argc != 2 && argc != 3) throw std::invalid_argument{"usage: simulator [spool] FIRST_SEED [COUNT]"};
    const std::uint64_t first = std::stoull(argv[1]);
    const std::uint64_t count = argc == 3 ? std::stoull(argv[2]) : 1;
    for (const int signal : {SIGABRT, SIGSEGV}) static_cast<void>(std::signal(signal, on_crash));
    std::map<std::string_view, std::uint64_t> counts;
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
        sim::world run = simulate(seed, for_spool, argc == 2);
        if (seed % 50 == 1 && simulate(seed, for_spool, false).digest != run.digest)
            run.violate("the run does not repeat");
        if (!run.violation.empty()) {
            std::cout << "seed " << seed << ": " << run.violation << "\n0 passed, 1 failed\n";
            return 1;
        }
        for (const auto& [what, times] : run.counts) counts[what] += times;
    }
    for (const auto& [what, times] : counts) std::cout << times << ' ' << what << '\n';
    std::cout << count << " seeds from " << first << "\n1 passed, 0 failed\n";
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
