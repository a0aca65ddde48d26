#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace kurier {

/// A bearer token for OAUTHBEARER.
struct oauth_token {
    std::string value{};
    std::chrono::system_clock::time_point expires_at{};
    std::vector<std::pair<std::string, std::string>> extensions{};  ///< KIP-342; a key is letters only
};

/// The producer's question to `sasl_config::token_provider`. Answer it at once or later, from any thread, even after
/// the producer is gone. Only the first answer counts, and dropping every copy unanswered counts as a failure.
class token_request {
public:
    /// A token, or the reason why there is none.
    using answer = std::variant<oauth_token, std::string>;

    /// Public so that a provider can be tested alone. `receive` is called once, and must not throw.
    explicit token_request(std::function<void(answer)> receive)
        : pending_(std::make_shared<pending>(std::move(receive))) {}

    void complete(oauth_token token) const { pending_->give(std::move(token)); }

    /// `reason` is logged and reported in errors, so it must hold no secret.
    void fail(std::string reason) const { pending_->give(std::move(reason)); }

private:
    class pending {
    public:
        explicit pending(std::function<void(answer)> receive) : receive_(std::move(receive)) {}
        pending(const pending&) = delete;
        pending& operator=(const pending&) = delete;
        ~pending() { give(std::move(unanswered_)); }

        void give(answer given) {
            if (!answered_.exchange(true)) receive_(std::move(given));
        }

    private:
        std::function<void(answer)> receive_;
        std::string unanswered_ = "the request was dropped unanswered";  // Made early: a destructor must not allocate.
        std::atomic<bool> answered_ = false;
    };

    std::shared_ptr<pending> pending_;
};

}  // namespace kurier
