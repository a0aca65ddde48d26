#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include <kurier/detail/client/accumulator_core.hpp>
#include <kurier/detail/net/network_client.hpp>

namespace kurier::detail {

/// Publishes the state of the connections for `stats`, and tells when no broker is reachable, and when one is again.
class health_watch {
public:
    health_watch(accumulator_core& records, network_client& client) : records_(records), client_(client) {
        locked state = records.shared().lock();
        connection_totals& totals = state.connections();
        totals.reachable = true;
        totals.bootstrap_servers.clear();
        for (const node& address : client.bootstrap_servers()) {
            const auto same = [&](const bootstrap_stats& each) { return same_address(each.address, address); };
            if (std::ranges::none_of(totals.bootstrap_servers, same)) totals.bootstrap_servers.push_back({address});
        }
    }

    /// At the end of a poll. Once the sender has `stopped`, its lack of connections is no news.
    void poll(bool stopped) noexcept {
        const bool changed = client_.take_changed();
        const bool back = !reachable_ && client_.in_touch();
        if (!changed && !back) return;

        const failure outage = reachable_ && !stopped ? client_.outage() : failure{};
        if (back || outage) reachable_ = back;
        publish();
        if (back) tell("a broker is reachable again", {});
        if (outage) tell("no broker is reachable", view_of(outage.cause));
    }

private:
    void publish() noexcept {
        locked state = records_.shared().lock();
        connection_totals& totals = state.connections();
        std::size_t connected = 0;
        state.brokers().each([&](broker_queue& broker) {
            const bool listed = client_.member(broker.node);
            broker.state = client_.state_of(broker.node);
            if (listed && broker.state == connection_state::connected) ++connected;
        });
        // Such an address may lead to any broker, so it counts only if none is connected under its own.
        for (bootstrap_stats& each : totals.bootstrap_servers) {
            each.state = client_.state_of(each.address);
            if (each.state == connection_state::connected) connected = std::max<std::size_t>(connected, 1);
        }
        totals.connected_brokers = connected;
        totals.reachable = reachable_;
    }

    void tell(std::string_view news, std::string_view cause) noexcept {
        // Not throttled, or the log could end on the wrong one of the two.
        const logger& log = records_.shared().settings().log;
        const auto write = [&] {
            log.write(log_level::info, std::string{news}.append(cause.empty() ? "" : ": ").append(cause));
        };
        if (log.write && log.level <= log_level::info) invoke_noexcept(write);
        const auto& listener = records_.shared().settings().on_reachability;
        if (listener) invoke_noexcept([&] { listener(reachable_, cause); });
    }

    accumulator_core& records_;
    network_client& client_;
    bool reachable_ = true;
};

}  // namespace kurier::detail
