#pragma once

// All fuzz targets live in one program. To add one, define a `fuzz::target` at namespace scope in a new file of this
// folder, and name the file in meson.build.

#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace fuzz {

using input = std::span<const std::byte>;
using seed_list = std::vector<std::vector<std::byte>>;

struct target {
    /// `on_input` is given each input; `make_seeds` makes the valid ones that the fuzzer starts from.
    target(const std::string& name, std::function<void(input)> on_input, std::function<seed_list()> make_seeds)
        : run(std::move(on_input)), seeds(std::move(make_seeds)) {
        all()[name] = this;
    }

    static std::map<std::string, const target*>& all() {
        static std::map<std::string, const target*> targets;
        return targets;
    }

    std::function<void(input)> run;
    std::function<seed_list()> seeds;
};

/// Reports a finding unless `holds`.
inline void require(bool holds, const char* claim) {
    if (holds) return;
    static_cast<void>(std::fprintf(stderr, "It does not hold that %s.\n", claim));
    std::abort();
}

}  // namespace fuzz
