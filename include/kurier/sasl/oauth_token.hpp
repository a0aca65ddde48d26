#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <kurier/detail/util/compile_mode.hpp>

namespace kurier {

/// A bearer token for OAUTHBEARER.
struct oauth_token {
    std::string value{};
    std::chrono::system_clock::time_point expires_at{};
    std::vector<std::pair<std::string, std::string>> extensions{};  ///< KIP-342; a key is letters only
};

}  // namespace kurier

namespace kurier::KURIER_MODE {

/// The producer's question to `sasl_config::token_provider`. Answer it at once or later, from any thread, even after
/// the producer is gone. Only the first answer counts, and dropping every copy unanswered counts as a failure.
class token_request {
public:
    /// A token, or the reason why there is none.
    using answer = std::variant<oauth_token, std::string>;

    /// Public so that a provider can be tested alone. `receive` is called once, and must not throw.
    explicit token_request(std::function<void(answer)> receive);

    /// A token that cannot be sent, such as one that has expired, counts as a failure.
    void complete(oauth_token token) const;

    /// `reason` is logged and reported in errors, so it must hold no secret.
    void fail(std::string reason) const;

private:
    class pending;

    std::shared_ptr<pending> pending_;
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/oauth_token.ipp>
#endif
