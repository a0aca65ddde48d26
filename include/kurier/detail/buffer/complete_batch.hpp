#pragma once

#include <cstddef>

#include <kurier/detail/buffer/shared_state.hpp>

namespace kurier::detail {

/// Queues the callbacks of a batch that has its outcome and is in no queue. The reporter discards it.
inline void complete_batch(locked& state, batch& done) noexcept {
    const std::size_t failed = done.removed.size() + (done.result.failed ? done.count : 0);
    if (failed > 0) {
        state.traffic().count(*done.partition, [&](traffic_stats& sum) { sum.failed_records += failed; });
        state.status().fail_transaction(done.result.failed ? done.result.failed : done.removed.front().why);
    }
    state.outbox().add(done);
}

}  // namespace kurier::detail
