// The deterministic simulator. docs/simulator.md describes it.
//
//     simulator FIRST COUNT   runs so many seeds, and stops at the first that fails
//     simulator SEED          prints all that happens under one

#include <unistd.h>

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

namespace {

using namespace std::chrono_literals;

std::string last_words;

void on_crash(int /*signal*/) { std::_Exit(::write(STDOUT_FILENO, last_words.data(), last_words.size()) < 0 ? 2 : 1); }

sim::world simulate(std::uint64_t seed, bool tracing) {
    last_words = "seed " + std::to_string(seed) + ": a crash\n";
    sim::world world{seed, tracing};
    const sim::scenario plan{world.dice};
    if (tracing) std::cout << plan.settings;
    sim::history history;
    sim::brokers brokers{world, plan, history};
    sim::application application{world, plan, brokers, history};
    world.in(plan.storm, [&] {
        world.note("faults stop");
        world.calm = true;
        brokers.heal();
        world.in(3min, [&] {
            if (!application.finished()) world.violate("no progress after faults have stopped");
        });
    });
    // To the very end, so that each late request has arrived.
    while (world.violation.empty() && world.step()) {
    }
    if (!world.violation.empty()) {
        std::cout << "seed " << seed << ": " << world.violation << "\n0 passed, 1 failed" << std::endl;
        std::_Exit(1);  // A producer that has gone wrong is in no state to be destroyed.
    }
    application.destroy();
    brokers.testify();
    sim::checker{world, plan, history}.run();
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
    if (argc != 2 && argc != 3) throw std::invalid_argument{"usage: simulator FIRST_SEED [COUNT]"};
    const std::uint64_t first = std::stoull(argv[1]);
    const std::uint64_t count = argc == 3 ? std::stoull(argv[2]) : 1;
    for (const int signal : {SIGABRT, SIGSEGV}) static_cast<void>(std::signal(signal, on_crash));
    std::map<std::string_view, std::uint64_t> counts;
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
        sim::world run = simulate(seed, argc == 2);
        if (seed % 50 == 1 && simulate(seed, false).digest != run.digest) run.violate("the run does not repeat");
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
