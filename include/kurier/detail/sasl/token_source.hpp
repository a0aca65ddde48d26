#pragma once

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include <kurier/detail/util/warn.hpp>
#include <kurier/sasl/oauth_token.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// Why `token` cannot be sent (RFC 7628 section 3.1), without quoting any of it; empty if it can.
inline std::string_view token_defect(const oauth_token& token, timestamp now) {
    const auto made_of = [](std::string_view text, auto allowed) {
        return !text.empty() && std::all_of(text.begin(), text.end(), allowed);
    };
    const auto visible = [](char c) { return c >= '!' && c <= '~'; };
    const auto letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
    const auto text = [&](char c) { return visible(c) || c == ' ' || c == '\t' || c == '\r' || c == '\n'; };

    if (!made_of(token.value, visible)) return "the token is empty, or holds white space or other than ASCII";
    if (std::chrono::floor<timestamp::duration>(token.expires_at) <= now) return "the token's expires_at has passed";
    for (const auto& [key, value] : token.extensions) {
        if (!made_of(key, letter) || key == "auth") return "an extension's key must be letters only, and not 'auth'";
        if (!made_of(value, text)) return "an extension's value must be printable ASCII, and not empty";
    }
    return {};
}

/// Keeps a fresh token at hand, by asking the user's provider before the last one expires.
class token_source {
public:
    static constexpr std::chrono::milliseconds first_backoff{250};
    static constexpr std::chrono::milliseconds longest_backoff{10'000};
    static constexpr std::chrono::seconds answer_timeout{30};

    token_source(std::function<void(token_request)> provider, logger log)
        : provider_(std::move(provider)), log_(std::move(log)) {}

    /// As `sasl_mechanism::poll`.
    time_point poll(instant now, const std::function<void()>& wake) {
        collect(now);
        // The steady clock stands still while a machine sleeps, so a token can expire before its refresh is due.
        if (token_ && current(now) == nullptr) {
            token_.reset();
            if (!asked_ && failure_.empty()) due_ = now.steady;
        }
        if (now.steady < due_) return due_;
        if (asked_) {
            fail("no answer within " + std::to_string(answer_timeout.count()) + " s", now);
        } else {
            ask(now, wake);
        }
        return due_;
    }

    /// Null while there is none that is still valid.
    const oauth_token* current(instant now) const noexcept {
        return token_ && now.wall < expiry(*token_) ? &*token_ : nullptr;
    }

    /// Why the last request gave no token; empty if it gave one, or another is under way.
    std::string_view failure() const noexcept { return asked_ ? std::string_view{} : failure_; }

    void accepted() noexcept { rejection_backoff_ = first_backoff; }

    /// A broker refused the token. It may have been revoked, so another is fetched ahead of time.
    void rejected(instant now) noexcept {
        if (!asked_ && now.steady + rejection_backoff_ < due_) due_ = now.steady + take(rejection_backoff_);
    }

private:
    /// Where the provider's thread leaves the answer to one request.
    struct mailbox {
        std::mutex mutex;
        std::optional<token_request::answer> answer;
    };

    static timestamp expiry(const oauth_token& token) noexcept {
        return std::chrono::floor<timestamp::duration>(token.expires_at);
    }

    static std::chrono::milliseconds take(std::chrono::milliseconds& backoff) noexcept {
        return std::exchange(backoff, std::min(2 * backoff, longest_backoff));
    }

    void ask(instant now, const std::function<void()>& wake) {
        asked_ = std::make_shared<mailbox>();
        due_ = now.steady + answer_timeout;
        const token_request request{[box = asked_, wake](token_request::answer answer) {
            {
                const std::lock_guard lock{box->mutex};
                box->answer = std::move(answer);
            }
            wake();
        }};
        try {
            provider_(request);
        } catch (const std::exception& error) {
            request.fail(std::string{"it threw: "} + error.what());
        } catch (...) {
            request.fail("it threw");
        }
        collect(now);
    }

    void collect(instant now) {
        if (!asked_) return;
        std::optional<token_request::answer> answer;
        {
            const std::lock_guard lock{asked_->mutex};
            answer.swap(asked_->answer);
        }
        if (!answer) return;
        if (auto* token = std::get_if<oauth_token>(&*answer)) {
            const std::string_view defect = token_defect(*token, now.wall);
            if (defect.empty()) {
                keep(std::move(*token), now);
            } else {
                fail(defect, now);
            }
        } else {
            fail(std::get<std::string>(*answer), now);
        }
    }

    // At four fifths of its life, which is before any session that rests on it re-authenticates.
    void keep(oauth_token token, instant now) {
        asked_.reset();
        failure_.clear();
        failure_backoff_ = first_backoff;
        due_ =
            after(now.steady, std::max<std::chrono::milliseconds>((expiry(token) - now.wall) / 5 * 4, first_backoff));
        token_ = std::move(token);
    }

    void fail(std::string_view reason, instant now) {
        asked_.reset();
        due_ = now.steady + take(failure_backoff_);
        const bool first = failure_.empty();
        failure_ = "the token provider failed: " + std::string{reason};
        if (first) warn(log_, failure_);
    }

    std::function<void(token_request)> provider_;
    logger log_;
    std::optional<oauth_token> token_;
    std::shared_ptr<mailbox> asked_;
    time_point due_ = at_once;  ///< When to ask, or to stop waiting for the answer.
    std::string failure_;
    std::chrono::milliseconds failure_backoff_ = first_backoff;
    std::chrono::milliseconds rejection_backoff_ = first_backoff;
};

}  // namespace kurier::detail
