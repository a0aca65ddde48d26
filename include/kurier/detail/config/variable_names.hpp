#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>

// How the Docker images of Kafka and Confluent spell a setting as a variable: in capitals, with '_' for a dot, "__"
// for an underscore and "___" for a dash.
namespace kurier::detail::settings {

inline constexpr std::string_view escaped_marks = "._-";  ///< By the number of underscores.

/// Takes a variable's name without its prefix.
inline std::string setting_of_variable(std::string_view rest) {
    std::string name;
    while (!rest.empty()) {
        const std::size_t underscores = std::min({rest.find_first_not_of('_'), rest.size(), escaped_marks.size()});
        name += underscores == 0 ? lower(rest.front()) : escaped_marks[underscores - 1];
        rest.remove_prefix(std::max<std::size_t>(underscores, 1));
    }
    return name;
}

inline std::string variable_of_setting(std::string_view prefix, std::string_view name) {
    std::string variable{prefix};
    for (const char c : name) {
        if (contains(escaped_marks, c)) {
            variable.append(escaped_marks.find(c) + 1, '_');
        } else {
            variable += upper(c);
        }
    }
    return variable;
}

}  // namespace kurier::detail::settings
