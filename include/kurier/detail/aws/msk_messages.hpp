#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/aws/signing.hpp>
#include <kurier/detail/http/json.hpp>
#include <kurier/detail/sasl/base64.hpp>
#include <kurier/version.hpp>

// What a producer and an MSK broker say to each other.
namespace kurier::detail::aws {

inline constexpr std::chrono::seconds signature_life{900};
inline constexpr const char* iam_version = "2020_10_22";

inline std::string user_agent() { return settings::join({"kurier/", kurier::version}); }

inline http_fields presign_connect(const access_keys& keys, const std::string& region, std::string_view host,
                                   timestamp now, std::chrono::seconds life) {
    return signer{keys, region, "kafka-cluster", now}.presign(host, "kafka-cluster:Connect", life);
}

/// The one message of AWS_MSK_IAM.
inline std::string iam_message(const access_keys& keys, const std::string& region, const std::string& host,
                               timestamp now) {
    json message{{"version", iam_version}, {"host", host}, {"user-agent", user_agent()}};
    for (const auto& [name, value] : presign_connect(keys, region, host, now, signature_life)) {
        message[settings::lower_case(name)] = value;
    }
    return json_text(message);
}

/// Whether `answer` is how a broker accepts that message.
inline bool is_iam_welcome(std::string_view answer) {
    const std::optional<json> reply = parse_json_object(answer);
    return reply && text_in(*reply, "version") == iam_version;
}

/// A token for OAUTHBEARER. It ends no later than the keys, since the broker may let the session last as long.
inline std::string bearer_token(const access_keys& keys, const std::string& region, timestamp now) {
    const auto left = std::chrono::floor<std::chrono::seconds>(keys.expires_at - now);
    const std::chrono::seconds life = std::clamp(left, std::chrono::seconds{1}, signature_life);
    const std::string host = "kafka." + region + ".amazonaws.com";
    http_fields query = presign_connect(keys, region, host, now, life);
    query.emplace_back("User-Agent", user_agent());
    return to_base64url("https://" + host + "/?" + form_encode(query));
}

}  // namespace kurier::detail::aws
