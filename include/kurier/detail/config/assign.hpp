#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/config_types.hpp>
#include <kurier/detail/config/dialects.hpp>
#include <kurier/detail/config/foreign.hpp>
#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/names.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/table.hpp>
#include <kurier/detail/config/text.hpp>

namespace kurier::detail::settings {

/// What `set` and `from_file` saw, beyond the values of fields.
struct history {
    std::vector<config_note> notes{};
    std::vector<std::string_view> given{};  ///< Names from the table and the aliases, which are static.
    std::string prefixed_servers{};         ///< A name that would be bootstrap.servers without its prefix.
    bool has_librdkafka_names = false;
    bool raised_delivery_timeout = false;

    void note(std::string text) {
        const auto same = [&](const config_note& earlier) { return earlier.text == text; };
        if (std::none_of(notes.begin(), notes.end(), same)) notes.push_back({log_level::warning, std::move(text)});
    }

    bool was_given(std::string_view name) const { return std::find(given.begin(), given.end(), name) != given.end(); }

    void remember(std::string_view name) {
        if (!was_given(name)) given.push_back(name);
    }
};

/// Sets one of the table's fields, or leaves it as it was and throws. Returns the new value as it prints.
template <class Config>
std::string store(Config& config, const setting& given, const assignment& change) {
    if (!is_secret(change.name) && runs_into_secret(change.value)) {
        refuse({given.name, " runs into the setting of a secret: give each setting a line of its own"});
    }
    std::string printed;
    for_each_setting(config, [&](std::string_view name, auto& field, const auto& format) {
        if (name != change.name) return;
        auto parsed = field;
        if (!format.parse(change.value, parsed) || !format.allows(parsed))
            refuse({bad_value(given, format.expected())});
        printed = format.print(parsed);
        field = std::move(parsed);
    });
    return printed;
}

/// librdkafka's buffer is 1 GiB unless told otherwise, so there message.max.bytes alone lets large records through.
template <class Config>
void make_room_for_largest_record(Config& config) {
    constexpr std::size_t librdkafka_buffer_bytes = std::size_t{1} << 30;
    constexpr std::size_t copies = 3;  // The record, its compressed form, and what is in flight beside it.
    const bool chosen =
        config.detail_history.was_given("buffer.memory") || config.buffer_memory_bytes != Config{}.buffer_memory_bytes;
    if (chosen) return;
    const std::size_t wanted = std::min(config.max_request_bytes, librdkafka_buffer_bytes / copies) * copies;
    config.buffer_memory_bytes = std::max(config.buffer_memory_bytes, wanted);
}

/// Unless it was chosen, the delivery timeout leaves time for one whole request, as Java's does.
template <class Config>
void make_time_for_one_request(Config& config) {
    history& seen = config.detail_history;
    const bool untouched = seen.raised_delivery_timeout || config.delivery_timeout == Config{}.delivery_timeout;
    const auto wanted = std::chrono::ceil<std::chrono::milliseconds>(config.linger) + config.request_timeout;
    if (!untouched || seen.was_given("delivery.timeout.ms") || wanted <= config.delivery_timeout) return;
    config.delivery_timeout = std::min(wanted, std::chrono::milliseconds{INT32_MAX});
    seen.raised_delivery_timeout = true;
}

/// Applies a recognized setting. Returns the fields that it set, with their values as they print.
template <class Config>
std::vector<assignment> apply(Config& config, setting given) {
    history& seen = config.detail_history;
    if (!given.name.ends_with(".password")) given.value = trim(given.value);
    if (const foreign_group* group = find_foreign(given.name)) {
        if (asks_for_more(given.name, given.value)) seen.note(note_or_refuse(*group, given.name, given.value));
        return {};
    }
    std::vector<assignment> changes = translate(given);
    for (assignment& change : changes) {
        change.value = store(config, given, change);
        if (change.name == "buffer.memory") seen.remember("buffer.memory");
        if (change.name == "delivery.timeout.ms") seen.remember("delivery.timeout.ms");
        if (change.name == "request.timeout.ms" || change.name == "linger.ms") make_time_for_one_request(config);
    }
    if (given.name == "message.max.bytes") make_room_for_largest_record(config);
    if (given.name == "socket.timeout.ms") seen.remember("socket.timeout.ms");
    return changes;
}

/// request.timeout.ms is kurier's own in `set`, except beside socket.timeout.ms, whichever of them comes first.
template <class Config>
void tell_timeouts_apart(Config& config, setting& given) {
    history& seen = config.detail_history;
    if (given.name == "request.timeout.ms") {
        given.as_librdkafka = seen.was_given("socket.timeout.ms");
        seen.remember("request.timeout.ms");
    }
    const bool comes_second = seen.was_given("request.timeout.ms") && !seen.was_given("socket.timeout.ms");
    if (given.name == "socket.timeout.ms" && comes_second && !config.ack_timeout) {
        config.ack_timeout = config.request_timeout;
    }
}

template <class Config>
void set(Config& config, std::string_view name, std::string_view value) {
    name = trim(name);
    const known_names names{config};
    setting given{.name = names.recognize(name), .value = value};
    if (given.name.empty()) {
        if (const std::string_view odd = lookalike_in(name); !odd.empty()) refuse({"a setting's name has ", odd});
        refuse({names.describe_unknown(name, true)});
    }

    Config changed = config;  // One setting can set several fields, and must set all or none.
    const bool prefixed = given.name != name;
    given.as_librdkafka = prefixed;
    if (!prefixed) tell_timeouts_apart(changed, given);
    settings::apply(changed, given);
    if (prefixed || (owner_of(name) == client::librdkafka && !lists_name(librdkafka_table_names, name))) {
        changed.detail_history.has_librdkafka_names = true;
    }
    config = std::move(changed);
}

}  // namespace kurier::detail::settings
