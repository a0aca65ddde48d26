#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/address.hpp>
#include <kurier/detail/config/fault_list.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/table.hpp>
#include <kurier/detail/config/text.hpp>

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
    const std::string& prefixed = origin_access::history_of(given.origin).prefixed_servers;
    if (prefixed.empty()) refuse({"bootstrap.servers is not set: give at least one host:port"});
    refuse({"bootstrap.servers is not set, but the file has ", prefixed,
            ": remove that prefix from the names of the producer's settings"});
}

inline void check_idempotence(const config& given) {
    const std::string obstacle = idempotence_obstacle(given);
    if (given.idempotence.value_or(false) && !obstacle.empty()) refuse({"enable.idempotence is true, but ", obstacle});
    if (!given.transactional_id.empty() && !given.idempotent()) {
        refuse(
            {"transactional.id needs idempotence, but ", obstacle.empty() ? "enable.idempotence is false" : obstacle});
    }
}

inline void validate(const config& given) {
    fault_list faults;
    for (const field& each : fields_of(given)) {
        if (!each.allowed()) faults.add(bad_value({each.name(), each.text()}, each.expected()));
    }
    faults.throw_if_any();  // The other checks count on values that are in range.

    faults.check([&] { check_servers(given); });
    faults.check([&] { check_idempotence(given); });
    if (given.delivery_timeout <= given.linger) {
        faults.add(join({"delivery.timeout.ms is ", duration_format::print(given.delivery_timeout),
                         ", but must be more than linger.ms, which is ", fine_duration_format::print(given.linger)}));
    }
    faults.throw_if_any();
}

/// Whether someone has raised max.request.size beyond the largest record that the buffer can hold.
inline bool outgrows_buffer(const config& given) {
    const std::size_t reserve = std::min(given.buffer_memory_bytes / 4, 4 * given.batch_size_bytes);
    const bool compresses = given.compression.value_or(compression_type::none) != compression_type::none;
    const std::size_t room = (given.buffer_memory_bytes - reserve) / (compresses ? 2 : 1);
    return given.max_request_bytes > std::max(room, defaults().max_request_bytes);
}

inline std::vector<config_note> notes(const config& given) {
    std::vector<config_note> all;
    for (const std::string& text : origin_access::history_of(given.origin).warnings) {
        all.push_back({log_level::warning, text});
    }
    if (outgrows_buffer(given)) {
        all.push_back(
            {log_level::warning,
             join({"max.request.size (message.max.bytes) is ", std::to_string(given.max_request_bytes),
                   ", but a record must also fit in buffer.memory (queue.buffering.max.kbytes), which is ",
                   std::to_string(given.buffer_memory_bytes), " bytes: make that three times the largest record"})});
    }
    if (!given.idempotence && !given.idempotent()) {
        all.push_back({log_level::info, join({"idempotence is off, as ", idempotence_obstacle(given)})});
    }
    return all;
}

inline std::string print_line(std::string_view name, std::string_view value) {
    std::string line = join({name, "="});
    const bool misplaced = value.find("PRIVATE KEY") != nowhere || runs_into_secret(value) ||
                           (name == "bootstrap.servers" && contains(value, '@')) ||
                           (name == "sasl.mechanism" && !mechanism_format::allows(std::string{value}));
    if ((is_secret(name) && !value.empty()) || misplaced) value = "[hidden]";
    for (const char c : value) line += c == '\n' ? std::string_view{"\\n"} : std::string_view{&c, 1};
    return line + '\n';
}

inline std::string print(const config& given) {
    std::string lines;
    for (const field& each : fields_of(given)) lines += print_line(each.name(), each.text());
    return lines;
}

}  // namespace kurier::detail::settings
