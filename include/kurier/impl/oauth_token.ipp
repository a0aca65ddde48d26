#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <utility>

#include <kurier/sasl/oauth_token.hpp>

namespace kurier::KURIER_MODE {

class token_request::pending {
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

KURIER_INLINE token_request::token_request(std::function<void(answer)> receive)
    : pending_(std::make_shared<pending>(std::move(receive))) {}

KURIER_INLINE void token_request::complete(oauth_token token) const { pending_->give(std::move(token)); }

KURIER_INLINE void token_request::fail(std::string reason) const { pending_->give(std::move(reason)); }

}  // namespace kurier::KURIER_MODE
