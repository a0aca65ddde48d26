#pragma once

#include <algorithm>
#include <chrono>

#include <kurier/config_fields.hpp>
#include <kurier/detail/util/deadlines.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// For how long brokers have kept saying that a topic does not exist.
class absence {
public:
    /// One more has said so. Brokers have been answering without a break since `answering_since`. True if that makes
    /// it long enough.
    bool on_missing(const config& settings, time_point answering_since, time_point now) noexcept {
        // While records wait, the topic is asked about after each backoff. A longer gap means that none waited.
        const auto backoff = std::max(settings.retry_backoff, settings.retry_backoff_max);
        const time_point next_expected = after(after(last_, 2 * backoff), std::chrono::seconds{2});
        if (since_ == never || now > next_expected) since_ = now;
        since_ = std::max(since_, answering_since);
        last_ = now;
        return settings.topic_propagation && after(since_, *settings.topic_propagation) <= now;
    }

private:
    time_point since_ = never;
    time_point last_{};
};

}  // namespace kurier::detail
