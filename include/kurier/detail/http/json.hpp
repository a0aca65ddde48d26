#pragma once

#include <exception>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

// Reading JSON without nlohmann's exceptions, whose texts quote the input.
namespace kurier::detail {

using json = nlohmann::json;

/// Nothing unless `text` is one object. Copying and printing recurse, so deep nesting is refused too.
inline std::optional<json> parse_json_object(std::string_view text) {
    struct too_deep : std::exception {};
    constexpr int max_depth = 64;
    const auto watch = [](int depth, json::parse_event_t /*event*/, json& /*value*/) {
        if (depth > max_depth) throw too_deep{};
        return true;
    };
    try {
        json value = json::parse(text, watch, /*allow_exceptions=*/false);
        if (value.is_object()) return value;
    } catch (const too_deep&) {
    }
    return std::nullopt;
}

/// Empty unless the member is a string.
inline std::string text_in(const json& object, const char* name) {
    const auto found = object.find(name);
    return found != object.end() && found->is_string() ? found->get<std::string>() : std::string{};
}

/// Some services put their numbers in strings.
inline std::optional<double> number_in(const json& object, const char* name) {
    const auto found = object.find(name);
    if (found != object.end() && found->is_number()) return found->get<double>();
    const json quoted = json::parse(text_in(object, name), nullptr, /*allow_exceptions=*/false);
    return quoted.is_number() ? std::optional{quoted.get<double>()} : std::nullopt;
}

/// Bytes that are not UTF-8 become U+FFFD.
inline std::string json_text(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

}  // namespace kurier::detail
