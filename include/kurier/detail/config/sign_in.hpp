#pragma once

#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>

// The ways of signing in that other clients have and kurier lacks.
namespace kurier::detail::settings {

inline constexpr std::string_view no_kerberos =
    "kurier has no Kerberos (GSSAPI) yet; use another mechanism, or set sasl.custom_mechanism in code";
inline constexpr std::string_view no_oidc = "kurier cannot fetch tokens by OIDC yet; set sasl.token_provider in code";

/// Whether `text` is empty or one word. Anything else may have run into a secret.
inline bool could_name_mechanism(std::string_view text) noexcept {
    return text.empty() || (text.size() <= 64 && is_word(text, "_-"));
}

/// What to say of a mechanism, a login module or a handler class, going by its name. Nothing if that tells nothing.
inline std::string_view missing_sign_in(std::string_view name) {
    const std::string lowered = lower_case(name);
    const auto mentions = [&](std::string_view word) { return lowered.find(word) != nowhere; };
    if (any_word("gssapi krb5 kerberos", mentions)) return no_kerberos;
    if (any_word("aws_msk_iam .msk.", mentions)) {
        return "kurier has no AWS MSK IAM yet; use SCRAM or TLS certificates, or OAUTHBEARER with "
               "sasl.token_provider set in code";
    }
    if (mentions("com.google.")) {
        return "kurier cannot fetch Google Cloud's OAuth tokens yet; set sasl.token_provider in code, or use PLAIN";
    }
    return mentions("oauth") ? no_oidc : "";
}

}  // namespace kurier::detail::settings
