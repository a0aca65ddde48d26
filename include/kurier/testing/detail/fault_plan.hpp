#pragma once

// The faults that a test has ordered, and which request meets which.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>
#include <vector>

#include <kurier/testing/detail/request.hpp>

namespace kurier::detail::mock {

/// Whether a request is of the kind that a filter describes, whatever its `skip` and `count`.
inline bool matches(const testing::request_filter& filter, const testing::received_request& request) {
    if ((filter.api && *filter.api != request.api) || (filter.broker && *filter.broker != request.broker)) return false;
    if (!filter.topic && !filter.partition) return true;
    return std::ranges::any_of(request.targets, [&](const testing::request_target& target) {
        return (!filter.topic || *filter.topic == target.topic) &&
               (!filter.partition || *filter.partition == target.partition);
    });
}

/// What happens to one request, in this order.
struct fault {
    bool hold = false;
    std::chrono::milliseconds request_delay{0};
    bool drop_request = false;
    injected_error injected{};
    std::chrono::milliseconds reply_delay{0};
    bool drop_reply = false;
    std::chrono::milliseconds throttle{0};
};

class fault_plan {
public:
    void add(testing::request_filter filter, fault effect) {
        effect.injected.topic = filter.topic;
        effect.injected.partition = filter.partition;
        if (filter.count > 0) rules_.push_back({std::move(filter), std::move(effect)});
    }

    void clear() noexcept { rules_.clear(); }

    /// The oldest rule that chooses the request decides, so faults that are ordered in turn strike in turn.
    fault take(const testing::received_request& request) {
        for (auto each = rules_.begin(); each != rules_.end(); ++each) {
            if (!matches(each->filter, request)) continue;
            if (each->filter.skip > 0) {
                --each->filter.skip;
                continue;
            }
            fault effect = each->effect;
            if (--each->filter.count == 0) rules_.erase(each);
            return effect;
        }
        return {};
    }

private:
    struct rule {
        testing::request_filter filter;
        fault effect;
    };

    std::vector<rule> rules_;
};

}  // namespace kurier::detail::mock
