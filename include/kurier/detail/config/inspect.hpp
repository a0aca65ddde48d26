#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/address.hpp>
#include <kurier/detail/config/defaults.hpp>
#include <kurier/detail/config/fault_list.hpp>
#include <kurier/detail/config/for_topic.hpp>
#include <kurier/detail/config/registry_text.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/table.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/detail/config/topic_names.hpp>
#include <kurier/detail/config/variable_names.hpp>

// What can be said of a whole config: whether it is valid, what is worth a note, and how it prints.
namespace kurier::detail::settings {

/// The setting that rules idempotence out, or nothing.
inline std::string idempotence_obstacle(const config& given) {
    if (given.acks == acks::all) return {};
    return join({"acks is ", format::acks_word.print(given.acks), ", not all"});
}

/// Whoever writes "SSL://" before a host expects TLS, and must not get plain text.
inline void check_listener(std::string_view server, security_protocol protocol) {
    auto named = security_protocol::plaintext;
    if (!format::protocol.parse(listener_prefix(trim(server)), named)) return;
    if ((uses_tls(named) && !uses_tls(protocol)) || (uses_sasl(named) && !uses_sasl(protocol))) {
        refuse({"bootstrap.servers has ", excerpt(server), ", but security.protocol is ",
                format::protocol.print(protocol), ": set security.protocol=", format::protocol.print(named)});
    }
}

inline void check_servers(const config& given) {
    for (const std::string& server : given.bootstrap_servers) check_listener(server, given.security_protocol);
    if (!given.bootstrap_servers.empty()) return;
    const history& seen = origin_access::history_of(given.origin);
    if (!seen.prefixed_servers.empty()) {
        refuse({"bootstrap.servers is not set, but the file has ", seen.prefixed_servers,
                ": remove that prefix from the names of the producer's settings, or give it to from_file"});
    }
    const std::string& prefix = seen.variable_prefix;
    const std::string where = prefix.empty() ? "" : " in " + variable_of_setting(prefix, "bootstrap.servers");
    refuse({"bootstrap.servers is not set: give at least one host:port", where});
}

inline void check_idempotence(const config& given) {
    const std::string obstacle = idempotence_obstacle(given);
    if (given.idempotence.value_or(false) && !obstacle.empty()) refuse({"enable.idempotence is true, but ", obstacle});
    if (!given.transactional_id.empty() && !given.idempotent()) {
        refuse(
            {"transactional.id needs idempotence, but ", obstacle.empty() ? "enable.idempotence is false" : obstacle});
    }
}

inline void check_ranges(fault_list& faults, std::span<const field> fields, std::string_view prefix) {
    for (const field& each : fields) {
        if (!each.allowed()) faults.add(join({prefix, bad_value({each.name(), each.text()}, each.expected())}));
    }
}

/// A fault that a topic only inherits is not its own. `prefix` goes before the names that are.
inline void check_linger(const config& general, const topic_config& own, std::string_view prefix) {
    const std::chrono::microseconds linger = own.linger.value_or(general.linger);
    const std::chrono::milliseconds timeout = delivery_timeout_for(general, own);
    if (timeout > linger || (!own.linger && !own.delivery_timeout)) return;
    refuse({own.delivery_timeout ? prefix : "", "delivery.timeout.ms is ", duration_format::print(timeout),
            ", but must be more than ", own.linger ? prefix : "", "linger.ms, which is ",
            fine_duration_format::print(linger)});
}

inline void validate(const config& given) {
    fault_list faults;
    check_ranges(faults, fields_of(given), "");
    faults.check([&] { check_topic_count(given.topics.size()); });
    for (const auto& entry : given.topics) {
        faults.check([&] {
            check_topic(entry.first);
            check_ranges(faults, fields_of(entry.second), topic_prefix(entry.first));
        });
    }
    faults.throw_if_any();  // The other checks count on values that are in range.

    faults.check([&] { check_servers(given); });
    faults.check([&] { check_idempotence(given); });
    faults.check([&] { check_linger(given, {.linger = given.linger}, ""); });
    for (const auto& entry : given.topics) {
        faults.check([&] { check_linger(given, entry.second, topic_prefix(entry.first)); });
    }
    faults.throw_if_any();
}

/// Whether someone has raised max.request.size beyond the largest record that the buffer can hold.
inline bool outgrows_buffer(const config& given, const topic_config& own) {
    const std::size_t batch_bytes = own.batch_size_bytes.value_or(given.batch_size_bytes);
    const std::size_t reserve = std::min(given.buffer_memory_bytes / 4, 4 * batch_bytes);
    const compression_type codec = own.compression.value_or(given.compression.value_or(compression_type::none));
    const std::size_t room = (given.buffer_memory_bytes - reserve) / (codec == compression_type::none ? 1 : 2);
    return given.max_request_bytes > std::max(room, defaults().max_request_bytes);
}

/// The note on that, or nothing. One topic is named for all, since they have one remedy.
inline std::string buffer_note(const config& given) {
    std::string whose;
    if (!outgrows_buffer(given, {})) {
        const auto outgrows = [&](const auto& entry) { return outgrows_buffer(given, entry.second); };
        const auto found = std::find_if(given.topics.begin(), given.topics.end(), outgrows);
        if (found == given.topics.end()) return {};
        whose = " of the topic " + quote(found->first);
    }
    return join({"max.request.size (message.max.bytes) is ", std::to_string(given.max_request_bytes), ", but a record",
                 whose, " must also fit in buffer.memory (queue.buffering.max.kbytes), which is ",
                 std::to_string(given.buffer_memory_bytes), " bytes: make that three times the largest record"});
}

inline std::vector<config_note> notes(const config& given) {
    std::vector<config_note> all;
    for (const std::string& text : origin_access::history_of(given.origin).warnings) {
        all.push_back({log_level::warning, text});
    }
    if (const std::string text = buffer_note(given); !text.empty()) all.push_back({log_level::warning, text});
    if (!given.idempotence && !given.idempotent()) {
        all.push_back({log_level::info, join({"idempotence is off, as ", idempotence_obstacle(given)})});
    }
    return all;
}

inline std::string print_line(std::string_view name, std::string_view value) {
    std::string line = join({name, "="});
    const bool is_address = name == "bootstrap.servers" || name.ends_with(".url");
    const bool misplaced = value.find("PRIVATE KEY") != nowhere || runs_into_secret(value) ||
                           (is_address && value.find_first_of("@?") != nowhere) ||
                           ((name.ends_with(".file") || name.ends_with(".location")) && holds_credentials(value)) ||
                           (name == "sasl.mechanism" && !mechanism_format::allows(std::string{value}));
    if ((is_secret(name) && !value.empty()) || misplaced) value = "[hidden]";
    for (const char c : value) line += c == '\n' ? std::string_view{"\\n"} : std::string_view{&c, 1};
    return line + '\n';
}

/// Only what the topic has of its own.
inline std::string print_topic(const config& general, std::string_view topic, topic_config own) {
    // The general timeout reads back as chosen, and would then not be raised for this topic's linger.
    const std::chrono::milliseconds timeout = delivery_timeout_for(general, own);
    if (timeout != general.delivery_timeout) own.delivery_timeout = timeout;

    const std::string prefix = topic_prefix(valid_topic_name(topic) ? std::string{topic} : excerpt(topic));
    std::string lines;
    for (const field& each : fields_of(own)) {
        if (const std::string text = each.text(); !text.empty()) lines += prefix + print_line(each.name(), text);
    }
    return lines;
}

inline std::string print(const config& given) {
    std::string lines;
    for (const field& each : fields_of(given)) lines += print_line(each.name(), each.text());
    for (const auto& [name, value] : given.sasl.options) lines += print_line(name, value);
    if (!given.sasl.jaas_options.empty()) lines += "sasl.jaas.config=[hidden]\n";
    for (const auto& [name, value] : given.schema_registry) {
        lines += print_line(name, is_plain_registry_name(name) ? std::string_view{value} : "[hidden]");
    }
    for (const auto& [topic, own] : given.topics) lines += print_topic(given, topic, own);
    return lines;
}

}  // namespace kurier::detail::settings
