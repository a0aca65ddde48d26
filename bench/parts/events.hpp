#pragma once

// The records that the microbenchmarks work on.

#include <cstddef>
#include <random>
#include <string>
#include <vector>

namespace micro {

struct event {
    std::string key;
    std::string value;
};

/// 2,000 seeded JSON events of about 100 bytes, with keys of 16. Together they fill most of a default batch.
inline const std::vector<event>& events() {
    static const std::vector<event> all = [] {
        std::mt19937_64 random{1};
        const auto below = [&](std::size_t limit) { return std::to_string(random() % limit); };
        std::vector<event> made(2'000);
        for (event& each : made) {
            each.key = "user-" + std::to_string(10'000'000'000 + random() % 50'000);
            each.value = R"({"ts":17900000)" + below(100'000);
            each.value += R"(,"event":"view","path":"/shop/books/)" + below(9'000);
            each.value += R"(","ms":)" + below(900);
            each.value += R"(,"trace":")" + below(10'000'000'000'000'000) + R"("})";
        }
        return made;
    }();
    return all;
}

}  // namespace micro
