#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include <kurier/detail/util/warn.hpp>
#include <kurier/sasl.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// Why there are no credentials. The reason holds no secret.
struct fetch_failure {
    std::string reason{};
    bool temporary = false;  ///< As when a service is down, so that records should wait for another try.

    sasl_step as_step() const {
        return sasl_step::fail(temporary ? errc::connection_failed : errc::sasl_no_credentials, reason);
    }
};

/// Keeps fresh credentials at hand, by fetching the next before the last expire. `Credentials` has `expires_at`.
/// `Defect(credentials, now)` says why they cannot be used, or nothing.
template <class Credentials, auto Defect>
class credential_cache {
public:
    using answer = std::variant<Credentials, fetch_failure>;
    using receiver = std::function<void(answer)>;
    /// Must not wait. Any thread may call the receiver, once, even after the cache is gone.
    using fetcher = std::function<void(receiver)>;

    static constexpr std::chrono::milliseconds first_backoff{250};
    static constexpr std::chrono::milliseconds longest_backoff{10'000};

    /// `label` goes before the reason of each failure.
    credential_cache(fetcher fetch, std::string label, std::chrono::seconds answer_timeout, logger log)
        : fetch_(std::move(fetch)), label_(std::move(label)), answer_timeout_(answer_timeout), log_(std::move(log)) {}

    /// As `sasl_mechanism::poll`.
    time_point poll(instant now, const std::function<void()>& wake) {
        collect(now);
        // The steady clock stands still while a machine sleeps, so credentials can expire before their refresh is due.
        if (kept_ && current(now) == nullptr) {
            kept_.reset();
            if (!asked_ && !failure_) due_ = now.steady;
        }
        if (now.steady < due_) return due_;
        if (asked_) {
            fail({"no answer within " + std::to_string(answer_timeout_.count()) + " s"}, now);
        } else {
            ask(now, wake);
        }
        return due_;
    }

    /// Null while there are none that are still valid.
    const Credentials* current(instant now) const noexcept {
        return kept_ && now.wall < expiry(*kept_) ? &*kept_ : nullptr;
    }

    /// What an exchange does without them: it waits for a fetch that is under way, or fails as the last one did.
    sasl_step step_without() const { return asked_ || !failure_ ? sasl_step::wait() : failure_->as_step(); }

    void accepted() noexcept { rejection_backoff_ = first_backoff; }

    /// A broker refused them. They may have been revoked, so others are fetched ahead of time.
    void rejected(time_point now) noexcept {
        if (!asked_ && now + rejection_backoff_ < due_) due_ = now + take(rejection_backoff_);
    }

private:
    /// Where another thread leaves the answer to one request.
    struct mailbox {
        std::mutex mutex;
        std::optional<answer> given;
    };

    static timestamp expiry(const Credentials& credentials) noexcept {
        return std::chrono::floor<timestamp::duration>(credentials.expires_at);
    }

    static std::chrono::milliseconds take(std::chrono::milliseconds& backoff) noexcept {
        return std::exchange(backoff, std::min(2 * backoff, longest_backoff));
    }

    void ask(instant now, const std::function<void()>& wake) {
        asked_ = std::make_shared<mailbox>();
        due_ = now.steady + answer_timeout_;
        fetch_([box = asked_, wake](answer given) {
            {
                const std::lock_guard lock{box->mutex};
                box->given = std::move(given);
            }
            wake();
        });
        collect(now);
    }

    void collect(instant now) {
        if (!asked_) return;
        std::optional<answer> given;
        {
            const std::lock_guard lock{asked_->mutex};
            given.swap(asked_->given);
        }
        if (!given) return;

        if (auto* credentials = std::get_if<Credentials>(&*given)) {
            std::string defect{Defect(*credentials, now.wall)};
            if (defect.empty()) {
                keep(std::move(*credentials), now);
            } else {
                fail({std::move(defect)}, now);
            }
        } else {
            fail(std::get<fetch_failure>(std::move(*given)), now);
        }
    }

    // At four fifths of their life, which is before any session that rests on them ends.
    void keep(Credentials credentials, instant now) {
        asked_.reset();
        failure_.reset();
        failure_backoff_ = first_backoff;
        const std::chrono::milliseconds life = expiry(credentials) - now.wall;
        due_ = after(now.steady, std::max(life / 5 * 4, first_backoff));
        kept_ = std::move(credentials);
    }

    void fail(fetch_failure why, instant now) {
        asked_.reset();
        due_ = now.steady + take(failure_backoff_);
        const bool is_news = !failure_ || failure_->temporary != why.temporary;
        why.reason.insert(0, label_);
        failure_ = std::move(why);
        if (is_news) warn(log_, failure_->reason);
    }

    fetcher fetch_;
    std::string label_;
    std::chrono::seconds answer_timeout_;
    logger log_;
    std::optional<Credentials> kept_;
    std::shared_ptr<mailbox> asked_;
    time_point due_ = at_once;  ///< When to ask, or to stop waiting for the answer.
    std::optional<fetch_failure> failure_;
    std::chrono::milliseconds failure_backoff_ = first_backoff;
    std::chrono::milliseconds rejection_backoff_ = first_backoff;
};

}  // namespace kurier::detail
