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
    bool calm = false;  ///< Faults have stopped.
    std::string violation;
    std::map<std::string_view, std::uint64_t> counts;
    std::uint64_t digest = 0;

private:
    static constexpr time_point origin{1h};

    bool tracing_;
    time_point now_ = origin;
    std::multimap<time_point, std::function<void()>> events_;
};

}  // namespace sim
