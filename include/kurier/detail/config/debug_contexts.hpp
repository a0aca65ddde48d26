#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include <kurier/detail/config/choices.hpp>
#include <kurier/detail/config/formats.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/log.hpp>

// librdkafka's `debug` setting: a list of contexts, each of which may have '+' or '-' before it.
namespace kurier::detail::settings {

/// The first word for an area is the one printed.
inline constexpr choice debug_contexts[] = {
    {"all", debug_area::all},
    {"generic", debug_area::connections | debug_area::metadata},
    {"broker", debug_area::connections},
    {"security", debug_area::connections},
    {"feature", debug_area::connections},
    {"metadata", debug_area::metadata},
    {"topic", debug_area::metadata},
    {"protocol", debug_area::requests},
    {"msg", debug_area::batches},
    {"queue", debug_area::batches},
    {"eos", debug_area::batches},
    {"consumer", debug_area::none},
    {"cgrp", debug_area::none},
    {"fetch", debug_area::none},
    {"assignor", debug_area::none},
    {"admin", debug_area::none},
    {"conf", debug_area::none},
    {"interceptor", debug_area::none},
    {"plugin", debug_area::none},
    {"mock", debug_area::none},
    {"telemetry", debug_area::none},
};

/// A bit for each entry of `debug_contexts` that a word of the list stands for. None if the word is unknown.
inline std::uint32_t contexts_named(std::string_view word) {
    if (word.starts_with('+') || word.starts_with('-')) word.remove_prefix(1);
    const std::uint32_t all = 1;
    for (std::size_t at = 0; at < std::size(debug_contexts); ++at) {
        if (same_ignoring_case(debug_contexts[at].word, word)) return at == 0 ? ~all : std::uint32_t{1} << at;
    }
    return 0;
}

/// Spring and Kafka's scripts have a switch of the same name, which is not about a producer's log.
inline bool is_debug_switch(std::string_view value) {
    const auto is_value = [value](std::string_view word) { return same_ignoring_case(word, value); };
    return any_word("true false yes no y n on off 1 0", is_value);
}

/// The format of a whole `logger`, since a list sets both its level and its areas. An empty list changes nothing.
struct debug_format {
    static constexpr choice_format words{debug_contexts};

    static bool parse(std::string_view text, logger& field) {
        if (split(text).empty()) return true;
        std::uint32_t chosen = 0;
        for (const std::string_view word : split(text)) {
            const std::uint32_t named = contexts_named(word);
            if (named == 0) return false;
            chosen = word.starts_with('-') ? chosen & ~named : chosen | named;
        }
        int areas = 0;
        for (std::size_t at = 0; at < std::size(debug_contexts); ++at) {
            if (((chosen >> at) & 1U) != 0) areas |= debug_contexts[at].value;
        }
        field.level = log_level::debug;
        field.debug_areas = static_cast<debug_area>(areas);
        return true;
    }
    static bool allows(const logger& field) { return field.debug_areas <= debug_area::all; }
    static std::string print(const logger& field) {
        if (!allows(field)) return words.print(field.debug_areas);
        if (field.level != log_level::debug) return {};
        if (field.debug_areas == debug_area::all) return words.print(debug_area::all);
        std::string list;
        for (const debug_area area :
             {debug_area::connections, debug_area::metadata, debug_area::requests, debug_area::batches}) {
            if (field.debugs(area)) list += join({list.empty() ? "" : ",", words.print(area)});
        }
        return list.empty() ? words.print(debug_area::none) : list;
    }
    static std::string expected() { return "a list of " + words.expected(); }
};

}  // namespace kurier::detail::settings
