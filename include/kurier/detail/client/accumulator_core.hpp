#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <kurier/detail/buffer/batch_compressor.hpp>
#include <kurier/detail/delivery/batch_selector.hpp>
#include <kurier/detail/delivery/reporter.hpp>
#include <kurier/detail/txn/transaction_state.hpp>

namespace kurier::detail {

/// An accumulator apart from its policies' types: the shared state, the slow path into it, and what takes batches and
/// outcomes out of it.
class accumulator_core {
public:
    accumulator_core(const config& settings, erased_policies policies, std::uint64_t seed)
        : shared_(settings, policies, std::make_unique<transaction_state>(!settings.transactional_id.empty()), seed),
          reports_(shared_, std::move(policies.interceptors)) {}

    accumulator_core(const accumulator_core&) = delete;
    accumulator_core& operator=(const accumulator_core&) = delete;

    /// Whatever is left is reported as aborted, so that each callback runs once.
    ~accumulator_core() {
        locked state = shared_.lock();
        pending_records{state}.shut_down();
        pending_records{state}.fail_all({errc::aborted}, {errc::aborted});
        state.unlock();
        report_the_rest({});
    }

    shared_state& shared() noexcept { return shared_; }
    reporter& reports() noexcept { return reports_; }
    batch_selector& selector() noexcept { return selector_; }

    /// All of a send but the fast path. Returns why the record is refused, if it is.
    failure append(slow_append send, wait_strategy& strategy) noexcept {
        admission::send_status result = admit(locked{std::move(send.lock)}, send, strategy);
        if (result.must_prepare) {
            strategy.prepare(send.topic, send.record);
            result = admit(shared_.lock(), send, strategy);
        }
        if (result.waits) result.refused = strategy.wait();
        if (result.refused) reports_.on_refused(result.refused, send.topic, send.record);
        return std::move(result.refused);
    }

    /// Runs the last callbacks, once every record has failed.
    void report_the_rest(time_point now) noexcept {
        batch_compressor{shared_}.compress_one();  // Nothing in its queue is wanted now, so this only empties it.
        reports_.run(now);
    }

private:
    admission::send_status admit(locked state, const slow_append& send, wait_strategy& strategy) noexcept {
        admission::send_status result = admission{state, send.now}.accept(send.topic, send.record, strategy);
        const bool can_help = strategy.helps_to_compress() || state.status().in_failure_report();
        const bool must_help = can_help && batch_compressor::behind(state);
        state.unlock();
        if (must_help) batch_compressor{shared_}.compress_one();
        return result;
    }

    shared_state shared_;
    reporter reports_;
    batch_selector selector_;
};

}  // namespace kurier::detail
