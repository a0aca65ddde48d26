#pragma once

#include <string_view>

#include <kurier/config_fields.hpp>

// The words of the settings that take one of a few.
namespace kurier::detail::settings {

/// One of the words that a `choice_format` takes, and the enumerator or bool that it stands for.
struct choice {
    constexpr choice(std::string_view spelling, auto meaning) : word{spelling}, value{static_cast<int>(meaning)} {}

    std::string_view word;
    int value;
};

inline constexpr choice booleans[] = {{"true", true}, {"false", false}, {"t", true},
                                      {"f", false},   {"1", true},      {"0", false}};
inline constexpr choice acks_choices[] = {
    {"all", acks::all}, {"-1", acks::all}, {"0", acks::none}, {"1", acks::leader}};
inline constexpr choice recovery_choices[] = {{"rebootstrap", true}, {"none", false}};
inline constexpr choice host_check_choices[] = {{"https", true}, {"none", false}};

inline constexpr choice codec_choices[] = {
    {"none", compression_type::none}, {"gzip", compression_type::gzip}, {"snappy", compression_type::snappy},
    {"lz4", compression_type::lz4},   {"zstd", compression_type::zstd},
};

inline constexpr choice partitioner_choices[] = {
    {"murmur2_random", partitioning::murmur2_random},
    {"murmur2", partitioning::murmur2},
    {"consistent_random", partitioning::consistent_random},
    {"consistent", partitioning::consistent},
    {"fnv1a_random", partitioning::fnv1a_random},
    {"fnv1a", partitioning::fnv1a},
    {"random", partitioning::random},
    {"round_robin", partitioning::round_robin},
};

/// syslog's numbers, as in librdkafka, where even 7 logs no debug lines unless `debug` names some. Then the usual
/// words.
inline constexpr choice log_level_choices[] = {
    {"0", log_level::off},       {"1", log_level::off},           {"2", log_level::off},
    {"3", log_level::error},     {"4", log_level::warning},       {"5", log_level::warning},
    {"6", log_level::info},      {"7", log_level::info},          {"off", log_level::off},
    {"error", log_level::error}, {"warning", log_level::warning}, {"warn", log_level::warning},
    {"info", log_level::info},   {"debug", log_level::debug},
};

inline constexpr choice protocol_choices[] = {
    {"PLAINTEXT", security_protocol::plaintext},
    {"SSL", security_protocol::ssl},
    {"SASL_PLAINTEXT", security_protocol::sasl_plaintext},
    {"SASL_SSL", security_protocol::sasl_ssl},
};

}  // namespace kurier::detail::settings
