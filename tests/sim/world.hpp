#pragma once

// What all parts of a simulation share: chance, the clock, and the account of what happened.

#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iostream>
#include <map>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/time.hpp>

namespace sim {

using namespace std::chrono_literals;
using kurier::time_point;
using duration = std::chrono::microseconds;

/// Not the standard distributions, which differ between libraries.
class chance {
public:
    explicit chance(std::uint64_t seed) : bits_(seed) {}

    std::uint64_t bits() { return bits_(); }
    bool percent(int likelihood) { return between(0, 99) < likelihood; }

    template <class Number>
    Number between(Number least, Number most) {
        return least + static_cast<Number>(bits() % (static_cast<std::uint64_t>(most - least) + 1));
    }

    duration up_to(duration most) { return duration{between<std::int64_t>(0, most.count())}; }

    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return among(choices);
    }

    template <class Range>
    auto among(const Range& choices) {
        return *std::next(choices.begin(), between<std::ptrdiff_t>(0, std::ssize(choices) - 1));
    }

private:
    std::mt19937_64 bits_;
};

class world {
public:
    world(std::uint64_t seed, bool tracing) : dice(seed), tracing_(tracing) {}

    time_point now() const { return now_; }

    kurier::instant instant() const {
        constexpr kurier::timestamp start{1'790'000'000'000ms};
        return {now_, start + std::chrono::floor<std::chrono::milliseconds>(now_ - origin)};
    }

    void at(time_point when, std::function<void()> event) { events_.emplace(std::max(when, now_), std::move(event)); }
    void in(duration wait, std::function<void()> event) { at(now_ + wait, std::move(event)); }

    /// For what happens on the program's one thread, and so has to wait while that is held up.
    void in_program_at(time_point when, std::function<void()> event) {
        at(when, [this, event = std::move(event)]() mutable {
            if (!held_up_) return event();
            put_off_.push_back(std::move(event));
        });
    }

    void in_program(duration wait, std::function<void()> event) { in_program_at(now_ + wait, std::move(event)); }

    /// The program's thread does nothing for that long, while the network and the brokers go on.
    void hold_up(duration time) {
        const time_point until = now_ + time;
        held_up_ = true;
        while (!events_.empty() && events_.begin()->first <= until) step();
        held_up_ = false;
        now_ = until;
        for (auto& event : std::exchange(put_off_, {})) in_program_at(now_, std::move(event));
        excused += time + 3ms;  // The producer may take a moment to read what has come.
    }

    /// Runs the next event. False if there is none.
    bool step() {
        if (events_.empty()) return false;
        const auto next = events_.extract(events_.begin());
        now_ = next.key();
        next.mapped()();
        return true;
    }

    /// Counts an occurrence, and folds it into the digest by which two runs are compared.
    template <class... Details>
    void note(std::string_view what, const Details&... details) {
        ++counts[what];
        digest = (digest ^ (static_cast<std::uint64_t>(now_.time_since_epoch().count()) + what.size())) * 0x100000001B3;
        if (!tracing_) return;
        std::cout << std::fixed << std::chrono::duration<double>{now_ - origin}.count() << ' ' << what;
        ((std::cout << ' ' << details), ...);
        std::cout << '\n';
    }

    /// A promise was broken. The first such is the run's result.
    void violate(std::string_view rule, const std::string& details = {}) {
        note("VIOLATION", rule, details);
        if (violation.empty()) violation = std::string{rule} + (details.empty() ? "" : ": ") + details;
    }

    chance dice;
    bool calm = false;      ///< Faults have stopped.
    duration excused{};     ///< The time that the program has been held up, by which deadlines may be missed.
    int failures_left = 0;  ///< Of `operator new`, in a row.
    std::string violation;
    std::map<std::string_view, std::uint64_t> counts;
    std::uint64_t digest = 0;

private:
    static constexpr time_point origin{1h};

    bool tracing_;
    bool held_up_ = false;
    std::vector<std::function<void()>> put_off_;
    time_point now_ = origin;
    std::multimap<time_point, std::function<void()>> events_;
};

}  // namespace sim
