#pragma once

#include <unistd.h>

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>

namespace kurier::detail {

/// Environment variables as they were when the producer was made: no other thread may read the real ones.
class environment {
public:
    std::map<std::string, std::string, std::less<>> variables{};

    /// Those whose names begin with one of `prefixes`, which have spaces between.
    static environment of_process(std::string_view prefixes) {
        environment copy;
        for (char** each = environ; each != nullptr && *each != nullptr; ++each) {
            const std::string_view line = *each;
            const std::size_t sign = line.find('=');
            const auto begins = [line](std::string_view prefix) { return line.starts_with(prefix); };
            if (sign == settings::nowhere || !settings::any_word(prefixes, begins)) continue;
            copy.variables.emplace(line.substr(0, sign), line.substr(sign + 1));
        }
        return copy;
    }

    /// Without white space around it; `otherwise` if that leaves nothing.
    std::string get(std::string_view name, std::string_view otherwise = {}) const {
        const auto found = variables.find(name);
        const std::string_view value = found != variables.end() ? settings::trim(found->second) : "";
        return std::string{value.empty() ? otherwise : value};
    }
};

}  // namespace kurier::detail
