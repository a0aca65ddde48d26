#pragma once

// What the end of a connection means for the log, the statistics and the records.

#include <kurier/detail/delivery/pending_records.hpp>
#include <kurier/detail/net/network_client.hpp>

namespace kurier::detail {

inline void note_disconnection(locked& state, const disconnection& ended) noexcept {
    state.metadata().mark_stale();
    const auto subject = [&] { return to_string(ended.broker) + ended.why.error.message(); };
    state.outbox().log(ended.level, subject, ended.why.cause);
    if (ended.harmless) return;

    state.status().note_cluster_error(ended.why.cause);
    const auto count = [&](auto& failures) {
        ++failures.connection_failures;
        if (ended.failed_login()) ++failures.login_failures;
    };
    count(state.connections());
    for (bootstrap_stats& each : state.connections().bootstrap_servers) {
        if (same_address(each.address, ended.broker)) count(each);
    }
    state.brokers().each([&](broker_queue& broker) {
        if (!same_address(broker.node, ended.broker)) return;
        broker.last_error = state.status().cluster_error();
        count(broker);
    });
}

/// The records of a broker that has refused this producer fail, and all others too if it is refused `by_all`.
inline void fail_refused(locked& state, const disconnection& ended, const failure& by_all) noexcept {
    pending_records{state}.fail_unsent([&](const partition_state& partition) -> const failure& {
        const bool here =
            ended.refused && partition.leader != nullptr && same_address(partition.leader->node, ended.broker);
        return here ? ended.why : by_all;
    });
}

}  // namespace kurier::detail
