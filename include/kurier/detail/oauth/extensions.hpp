#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/sasl/token_source.hpp>
#include <kurier/detail/sign_in/options.hpp>

namespace kurier::detail {

/// A setting of librdkafka's like "a=1,b=2", in which "\," is a comma. Throws `config_error`.
inline sasl_config::named_values read_pairs(const settings::setting& given) {
    std::vector<std::string> pieces(1);
    for (std::size_t at = 0; at < given.value.size(); ++at) {
        if (given.value[at] == ',') {
            pieces.emplace_back();
            continue;
        }
        if (given.value.substr(at).starts_with("\\,")) ++at;
        pieces.back() += given.value[at];
    }

    sasl_config::named_values pairs;
    for (const std::string_view piece : pieces) {
        if (settings::trim(piece).empty()) continue;
        const std::size_t sign = piece.find('=');
        if (sign == settings::nowhere)
            settings::refuse({given.name, " must be like a=1,b=2; write a comma in a value as \\,"});
        pairs.emplace_back(settings::trim(piece.substr(0, sign)), settings::trim(piece.substr(sign + 1)));
    }
    return pairs;
}

inline constexpr std::string_view extension_options = "extension_* oauth.sasl.extension.*";

/// The SASL extensions (KIP-342) in either dialect. Throws `config_error`.
inline sasl_config::named_values read_extensions(const sign_in_options& options) {
    oauth_token sample{"token", std::chrono::system_clock::time_point::max(),
                       read_pairs(options.find("sasl.oauthbearer.extensions"))};
    for (const auto& [name, value] : options.jaas_options()) {
        for (const std::string_view prefix : {"extension_", "oauth.sasl.extension."}) {
            if (!name.starts_with(prefix) || value.empty()) continue;
            const std::string key = name.substr(prefix.size());
            if (settings::value_in(sample.extensions, key).empty()) sample.extensions.emplace_back(key, value);
        }
    }
    const std::string_view defect = token_defect(sample, timestamp{});
    if (!defect.empty()) settings::refuse({"the SASL extensions cannot be sent: ", defect});
    return sample.extensions;
}

}  // namespace kurier::detail
