#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/config.hpp>
#include <kurier/detail/config/load.hpp>

#include "support/catch.hpp"

namespace config_tests {

using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using kurier::config;

inline config load(std::string_view text) { return kurier::detail::settings::loader::load(text, "file"); }

/// A config with an address, and these settings.
inline config with(std::initializer_list<std::pair<std::string_view, std::string_view>> settings) {
    config made{.bootstrap_servers = {"localhost"}};
    for (const auto& [name, value] : settings) made.set(name, value);
    return made;
}

inline std::string error_of(const auto& action) {
    try {
        action();
    } catch (const kurier::config_error& error) {
        return error.what();
    }
    return "no error";
}

inline std::string set_error(std::string_view name, std::string_view value) {
    return error_of([&] { config{}.set(name, value); });
}

inline std::string load_error(std::string_view text) {
    return error_of([&] { load(text); });
}

inline std::string notes_of(const config& settings) {
    std::string all;
    for (const kurier::config_note& note : settings.notes()) {
        all += std::string{to_string(note.level)} + ": " + note.text + "\n";
    }
    return all;
}

}  // namespace config_tests
