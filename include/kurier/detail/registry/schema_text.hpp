#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/config/encoding.hpp>
#include <kurier/detail/http/json.hpp>
#include <kurier/detail/registry/schema_walk.hpp>

// Reading the schemas that are written in JSON.
namespace kurier::detail {

/// The same text however an editor has saved it. `what` names the schema. Throws `config_error`.
inline std::string clean_schema_text(std::string_view what, std::string_view saved) {
    std::string text;
    try {
        text = settings::decode_file(saved);
    } catch (const config_error& error) {
        settings::refuse({what, " cannot be read: ", error.what()});
    }
    // UTF-16 with no byte-order mark would pass for UTF-8, but for its zeros.
    if (!settings::is_utf8(text) || settings::contains(text, '\0')) settings::refuse({what, " is not UTF-8 text"});
    if (settings::trim(text).empty()) settings::refuse({what, " is empty"});

    std::string clean;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text.compare(at, 2, "\r\n") != 0) clean += text[at];
    }
    return clean;
}

/// Nothing unless `text` is JSON, with comments as Avro's Java library allows. Comparing and printing recurse, so deep
/// nesting is refused too.
inline std::optional<json> parse_schema_json(std::string_view text) {
    constexpr int max_depth = 256;
    json whole = json::parse(text, nullptr, /*allow_exceptions=*/false, /*ignore_comments=*/true);
    if (whole.is_discarded()) return std::nullopt;

    // A callback could count while parsing, but then a long array takes quadratic time.
    std::vector<std::pair<const json*, int>> left{{&whole, 0}};
    while (!left.empty()) {
        const auto [value, depth] = left.back();
        left.pop_back();
        if (depth > max_depth) return std::nullopt;
        if (!value->is_structured()) continue;
        for (const json& inner : *value) left.emplace_back(&inner, depth + 1);
    }
    return whole;
}

/// The documents of a tree by their names. The main one has the empty name. `side` is "local" or "registered".
inline std::map<std::string, json> parse_schema_documents(const schema_tree& tree, std::string_view side) {
    std::map<std::string, json> documents;
    const auto add = [&](const std::string& name, const std::string& text) {
        std::optional<json> parsed = parse_schema_json(text);
        if (!parsed) refuse_fit({}, {document_words(side, name), " is not JSON, or is nested too deeply"});
        documents.emplace(name, std::move(*parsed));
    };
    add("", tree.text);
    for (const schema_tree::named_text& reference : tree.references) add(reference.name, reference.text);
    return documents;
}

/// Null unless `object` is one, and has the member.
inline const json* member_of(const json& object, const std::string& name) {
    const auto found = object.find(name);
    return found != object.end() ? &*found : nullptr;
}

}  // namespace kurier::detail
