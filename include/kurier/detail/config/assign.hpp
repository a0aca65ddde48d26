#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/debug_contexts.hpp>
#include <kurier/detail/config/defaults.hpp>
#include <kurier/detail/config/dialects.hpp>
#include <kurier/detail/config/foreign.hpp>
#include <kurier/detail/config/names.hpp>
#include <kurier/detail/config/registry_text.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/table.hpp>
#include <kurier/detail/config/text.hpp>

namespace kurier::detail::settings {

inline void warn_once(history& seen, std::string text) {
    for (const std::string& earlier : seen.warnings) {
        if (earlier == text) return;
    }
    seen.warnings.push_back(std::move(text));
}

/// Sets one of a table's fields, or leaves it as it was and throws. Returns the new value as it prints.
inline std::string store(std::span<const field> fields, const setting& given, const assignment& change) {
    if (!is_secret(change.name) && runs_into_secret(change.value)) {
        refuse({given.name, " runs into the setting of a secret: give each setting a line of its own"});
    }
    for (const field& each : fields) {
        if (each.name() != change.name) continue;
        if (!each.assign(change.value)) refuse({bad_value(given, each.expected())});
        return each.text();
    }
    return {};
}

/// librdkafka's buffer is 1 GiB unless told otherwise, so there message.max.bytes alone lets large records through.
inline void make_room_for_largest_record(config& target) {
    constexpr std::size_t librdkafka_buffer_bytes = std::size_t{1} << 30;
    constexpr std::size_t copies = 3;  // The record, its compressed form, and what is in flight beside it.
    const history& seen = origin_access::history_of(target.origin);
    const bool chosen = seen.gave_buffer_memory || target.buffer_memory_bytes != defaults().buffer_memory_bytes;
    if (chosen) return;
    const std::size_t wanted = std::min(target.max_request_bytes, librdkafka_buffer_bytes / copies) * copies;
    target.buffer_memory_bytes = std::max(target.buffer_memory_bytes, wanted);
}

inline void make_time_for_one_request(config& target) {
    const std::chrono::milliseconds wanted = delivery_timeout_beside(target.linger, target);
    if (wanted == target.delivery_timeout) return;
    target.delivery_timeout = wanted;
    origin_access::history_of(target.origin).raised_delivery_timeout = wanted;
}

/// Applies a recognized setting. Returns the fields that it set, with their values as they print.
inline std::vector<assignment> apply(config& target, setting given) {
    history& seen = origin_access::history_of(target.origin);
    if (!given.name.ends_with(".password") && !given.name.ends_with(".passphrase")) given.value = trim(given.value);
    if (is_sign_in_name(given.name)) {
        keep_option(target.sasl.options, given);
        return {{given.name, std::string{given.value}}};
    }
    if (is_registry_name(given.name)) {
        keep_for_registry(target, given.name, given.value);
        return {};
    }
    if (const foreign_group* group = find_foreign(given.name)) {
        if (asks_for_more(given.name, given.value)) warn_once(seen, note_or_refuse(*group, given.name, given.value));
        return {};
    }
    if (given.name == "debug" && is_debug_switch(given.value)) {
        warn_once(seen, "debug is ignored: it is a switch, and not a list of contexts such as broker,topic,msg or all");
        return {};
    }
    const bool debugging = seen.gave_debug && target.log.level == log_level::debug;
    std::vector<assignment> changes = translate(given);
    for (assignment& change : changes) {
        change.value = store(fields_of(target), given, change);
        if (change.name == "debug") seen.gave_debug = true;
        if (change.name == "log_level" && debugging) target.log.level = log_level::debug;
        if (change.name == "buffer.memory") seen.gave_buffer_memory = true;
        if (change.name == "delivery.timeout.ms") seen.gave_delivery_timeout = true;
        if (change.name == "request.timeout.ms" || change.name == "linger.ms") make_time_for_one_request(target);
    }
    if (given.name == "sasl.jaas.config" && !given.value.empty()) {
        target.sasl.jaas_options = jaas_parser{given.value}.parse().options;
    }
    if (given.name == "message.max.bytes") make_room_for_largest_record(target);
    if (given.name == "socket.timeout.ms") seen.gave_socket_timeout = true;
    return changes;
}

/// request.timeout.ms is kurier's own in `set`, except beside socket.timeout.ms, whichever of them comes first.
inline void tell_timeouts_apart(config& target, setting& given) {
    history& seen = origin_access::history_of(target.origin);
    if (given.name == "request.timeout.ms") {
        given.as_librdkafka = seen.gave_socket_timeout;
        seen.gave_request_timeout = true;
    }
    const bool comes_second = seen.gave_request_timeout && !seen.gave_socket_timeout;
    if (given.name == "socket.timeout.ms" && comes_second && !target.ack_timeout) {
        target.ack_timeout = target.request_timeout;
    }
}

inline void set_in_general(config& target, std::string_view name, std::string_view value) {
    name = trim(name);
    const known_names names;
    setting given{.name = names.recognize(name), .value = value};
    if (given.name.empty()) {
        names.check_brackets(name);
        refuse({names.describe_refused(name)});
    }

    config changed = target;  // One setting can set several fields, and must set all or none.
    const bool prefixed = given.name != name;
    given.as_librdkafka = prefixed;
    if (!prefixed) tell_timeouts_apart(changed, given);
    settings::apply(changed, given);
    if (prefixed || is_librdkafkas_own(name)) origin_access::history_of(changed.origin).has_librdkafka_names = true;
    target = std::move(changed);
}

}  // namespace kurier::detail::settings
