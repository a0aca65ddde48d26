#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/detail/wire/topic_name.hpp>

// Names of the form topic[audit].linger.ms.
namespace kurier::detail::settings {

inline constexpr std::string_view topic_opening = "topic[";
inline constexpr std::string_view topic_closing = "].";

/// The most that may have settings of their own, since `for_topic` and `set` copy them all.
inline constexpr std::size_t most_topics = 1000;

struct topic_and_name {
    std::string_view topic;  ///< It may not be valid.
    std::string_view name;
};

inline std::optional<topic_and_name> split_topic(std::string_view name) {
    if (!name.starts_with(topic_opening)) return std::nullopt;
    name.remove_prefix(topic_opening.size());
    const std::size_t end = name.find(topic_closing);
    if (end == nowhere) return std::nullopt;
    return topic_and_name{name.substr(0, end), name.substr(end + topic_closing.size())};
}

/// What stands before the names of a topic's settings.
inline std::string topic_prefix(std::string_view topic) { return join({topic_opening, topic, topic_closing}); }

inline void check_topic(std::string_view topic) {
    if (valid_topic_name(topic)) return;
    if (const std::string_view odd = lookalike_in(topic); !odd.empty()) refuse({"a topic's name has ", odd});
    refuse({"there are settings for the topic ", excerpt(topic),
            R"(, but a topic's name has 1 to 249 letters, digits, '.', '_' or '-', and is not "." or "..")"});
}

inline void check_topic_count(std::size_t count) {
    if (count > most_topics) refuse({"more than ", std::to_string(most_topics), " topics have settings of their own"});
}

}  // namespace kurier::detail::settings
