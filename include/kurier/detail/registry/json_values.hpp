#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/registry/json_nodes.hpp>

// The keywords of JSON Schema that hold no schema: types, lists of values and bounds.
namespace kurier::detail::json_schema {

/// A set of the bits below.
using kinds = unsigned;

inline constexpr kinds nulls = 1;
inline constexpr kinds booleans = 2;
inline constexpr kinds integers = 4;
inline constexpr kinds fractions = 8;
inline constexpr kinds strings = 16;
inline constexpr kinds arrays = 32;
inline constexpr kinds objects = 64;
inline constexpr kinds numbers = integers | fractions;
inline constexpr kinds all_kinds = 127;

inline constexpr std::array<std::pair<std::string_view, kinds>, 7> kind_names{{
    {"null", nulls},
    {"boolean", booleans},
    {"integer", integers},
    {"number", numbers},
    {"string", strings},
    {"array", arrays},
    {"object", objects},
}};

inline kinds kinds_named(std::string_view name) {
    for (const auto& [known, bits] : kind_names) {
        if (known == name) return bits;
    }
    return 0;
}

inline std::string words_for(kinds set) {
    if ((set & fractions) != 0) set &= ~integers;
    std::string words;
    for (const auto& [name, bits] : kind_names) {
        const kinds sign = bits == numbers ? fractions : bits;
        if ((set & sign) != 0) words += settings::join({words.empty() ? "" : " or ", name});
    }
    return words;
}

/// What the value of `type` allows. Nothing if it is not understood.
inline std::optional<kinds> kinds_in(const json& type) {
    kinds all = 0;
    for (const json& name : type) {  // A string is a range of itself.
        const kinds named = name.is_string() ? kinds_named(name.get_ref<const std::string&>()) : 0;
        if (named == 0) return std::nullopt;
        all |= named;
    }
    return all != 0 ? std::optional{all} : std::nullopt;
}

inline kinds kind_of(const json& value) {
    return value.is_number_integer() ? integers : kinds_named(value.type_name());
}

/// At least the kinds that a schema allows.
inline kinds possible_kinds(const node& schema, work_limit& work) {
    kinds possible = all_kinds;
    if (const json* const type = schema.find("type")) {
        work.spend(type->size());
        possible = kinds_in(*type).value_or(all_kinds);
    }
    if (const json* const only = schema.find("const")) return possible & kind_of(*only);

    const json* const choices = schema.find("enum");
    if (choices == nullptr || !choices->is_array()) return possible;
    work.spend(choices->size());
    kinds listed = 0;
    for (const json& choice : *choices) listed |= kind_of(choice);
    return possible & listed;
}

/// The kinds of value that a keyword says anything about.
inline kinds kinds_under(std::string_view keyword) {
    if (is_among(keyword, "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf")) return numbers;
    if (is_among(keyword, "minLength maxLength pattern")) return strings;
    if (is_among(keyword,
                 "items prefixItems additionalItems unevaluatedItems minItems maxItems uniqueItems contains "
                 "minContains maxContains"))
        return arrays;
    if (is_among(keyword,
                 "properties patternProperties additionalProperties unevaluatedProperties propertyNames required "
                 "minProperties maxProperties dependencies dependentRequired dependentSchemas"))
        return objects;
    return keyword == "format" ? strings | numbers : all_kinds;
}

/// The values of the kinds `among` under `const`, `enum` or `required`, as texts. Nothing if there is no such list.
inline std::optional<std::set<std::string>> values_under(const node& schema, const std::string& keyword, kinds among,
                                                         work_limit& work) {
    const json* const list = schema.find(keyword);
    if (list == nullptr || (keyword != "const" && !list->is_array())) return std::nullopt;

    std::set<std::string> texts;
    const auto add = [&](const json& value) {
        std::string text = json_text(value);
        work.spend(1 + text.size() / 64);
        if ((kind_of(value) & among) != 0) texts.insert(std::move(text));
    };
    if (keyword == "const") {
        add(*list);
    } else {
        std::for_each(list->begin(), list->end(), add);
    }
    return texts;
}

/// An upper bound, and whether it is allowed itself. So the lesser of two is the tighter. A lower bound is negated.
using bound = std::pair<long double, bool>;

inline bool is_bound(std::string_view keyword) {
    return is_among(keyword,
                    "minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems "
                    "minProperties maxProperties");
}

/// The tightest bound that a schema sets at the end that `keyword` is about.
inline bound bound_like(const std::string& keyword, const node& schema, kinds among) {
    const bool lower = keyword.starts_with("min") || keyword == "exclusiveMinimum";
    bound tightest{std::numeric_limits<long double>::infinity(), true};
    const auto tighten = [&](const json* limit, bool allowed) {
        if (limit == nullptr || !limit->is_number()) return;
        const auto number = limit->get<long double>();
        tightest = std::min(tightest, bound{lower ? -number : number, allowed});
    };

    if (kinds_under(keyword) != numbers) {
        if (lower) tightest.first = 0;
        tighten(schema.find(keyword), true);
        return tightest;
    }
    // In draft 4 this is a flag on the other keyword.
    const json* const exclusive = schema.find(lower ? "exclusiveMinimum" : "exclusiveMaximum");
    tighten(schema.find(lower ? "minimum" : "maximum"), exclusive == nullptr || *exclusive != true);
    tighten(exclusive, false);
    if ((among & fractions) != 0) return tightest;
    return {tightest.second ? std::floor(tightest.first) : std::ceil(tightest.first) - 1, true};
}

}  // namespace kurier::detail::json_schema
