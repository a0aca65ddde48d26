#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/config_types.hpp>
#include <kurier/detail/config/address.hpp>
#include <kurier/detail/config/assign.hpp>
#include <kurier/detail/config/fault_list.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/table.hpp>
#include <kurier/detail/config/text.hpp>

// What can be said of a whole config: whether it is valid, what is worth a note, and how it prints.
namespace kurier::detail::settings {

/// The setting that rules idempotence out, or nothing.
template <class Config>
std::string idempotence_obstacle(const Config& config) {
    if (config.acks == acks::all) return {};
    return join({"acks is ", choice_format{acks_choices}.print(config.acks), ", not all"});
}

/// Whoever writes "SSL://" before a host expects TLS, and must not get plain text.
inline void check_listener(std::string_view server, security_protocol protocol) {
    constexpr choice_format format{protocol_choices};
    auto named = security_protocol::plaintext;
    if (!format.parse(listener_prefix(trim(server)), named)) return;
    if ((uses_tls(named) && !uses_tls(protocol)) || (uses_sasl(named) && !uses_sasl(protocol))) {
        refuse({"bootstrap.servers has ", excerpt(server), ", but security.protocol is ", format.print(protocol),
                ": set security.protocol=", format.print(named)});
    }
}

template <class Config>
void check_servers(const Config& config) {
    for (const std::string& server : config.bootstrap_servers) check_listener(server, config.security_protocol);
    if (!config.bootstrap_servers.empty()) return;
    const std::string& prefixed = config.detail_history.prefixed_servers;
    if (prefixed.empty()) refuse({"bootstrap.servers is not set: give at least one host:port"});
    refuse({"bootstrap.servers is not set, but the file has ", prefixed,
            ": remove that prefix from the names of the producer's settings"});
}

template <class Config>
void check_idempotence(const Config& config) {
    const std::string obstacle = idempotence_obstacle(config);
    if (config.idempotence.value_or(false) && !obstacle.empty()) refuse({"enable.idempotence is true, but ", obstacle});
    if (!config.transactional_id.empty() && !config.idempotent()) {
        refuse(
            {"transactional.id needs idempotence, but ", obstacle.empty() ? "enable.idempotence is false" : obstacle});
    }
}

template <class Config>
void validate(const Config& config) {
    fault_list faults;
    for_each_setting(config, [&](std::string_view name, const auto& field, const auto& format) {
        if (!format.allows(field)) faults.add(bad_value({name, format.print(field)}, format.expected()));
    });
    faults.throw_if_any();  // The other checks count on values that are in range.

    faults.check([&] { check_servers(config); });
    faults.check([&] { check_idempotence(config); });
    if (config.delivery_timeout <= config.linger) {
        faults.add(join({"delivery.timeout.ms is ", duration_format::print(config.delivery_timeout),
                         ", but must be more than linger.ms, which is ", fine_duration_format::print(config.linger)}));
    }
    faults.throw_if_any();
}

/// Whether someone has raised max.request.size beyond the largest record that the buffer can hold.
template <class Config>
bool outgrows_buffer(const Config& config) {
    const std::size_t reserve = std::min(config.buffer_memory_bytes / 4, 4 * config.batch_size_bytes);
    const bool compresses = config.compression.value_or(compression_type::none) != compression_type::none;
    const std::size_t room = (config.buffer_memory_bytes - reserve) / (compresses ? 2 : 1);
    return config.max_request_bytes > std::max(room, Config{}.max_request_bytes);
}

template <class Config>
std::vector<config_note> notes(const Config& config) {
    std::vector<config_note> all = config.detail_history.notes;
    if (outgrows_buffer(config)) {
        all.push_back(
            {log_level::warning,
             join({"max.request.size (message.max.bytes) is ", std::to_string(config.max_request_bytes),
                   ", but a record must also fit in buffer.memory (queue.buffering.max.kbytes), which is ",
                   std::to_string(config.buffer_memory_bytes), " bytes: make that three times the largest record"})});
    }
    if (!config.idempotence && !config.idempotent()) {
        all.push_back({log_level::info, join({"idempotence is off, as ", idempotence_obstacle(config)})});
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

template <class Config>
std::string print(const Config& config) {
    std::string lines;
    for_each_setting(config, [&](std::string_view name, const auto& field, const auto& format) {
        lines += print_line(name, format.print(field));
    });
    return lines;
}

}  // namespace kurier::detail::settings
