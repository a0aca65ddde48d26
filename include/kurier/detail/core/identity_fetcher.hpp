#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include <kurier/detail/core/accumulator_core.hpp>
#include <kurier/detail/core/network_client.hpp>
#include <kurier/detail/wire/transaction_messages.hpp>

namespace kurier::detail {

/// Gets a producer id for idempotence without transactions, from any broker, once there are records to send.
class identity_fetcher {
public:
    identity_fetcher(accumulator_core& core, network_client& client) noexcept
        : core_(core), store_(core.store), client_(client) {}

    void poll(turn& at) {
        if (!core_.sequences.enabled() || !store_.settings.transactional_id.empty() || !wanted() ||
            !at.reached(not_before_))
            return;
        session* const broker = client_.any_broker(at);
        if (broker == nullptr || broker->link.awaits(init_producer_id_api)) return;
        const std::string source = to_string(broker->link.broker);
        const std::optional<std::int16_t> version = broker->version(init_producer_id_api);
        if (!version)
            return refuse(
                because(errc::unsupported_broker, source + " gives out no producer ids: set enable.idempotence=false"),
                at.now());

        not_before_ = at.now() + session::patience;  // If this broker has stalled by then, another is asked.
        broker->link.ask<init_producer_id_reply>(
            init_producer_id_request{.timeout_ms = INT32_MAX}, *version, at.now(),
            [this, source](const init_producer_id_reply* reply, const failure&, time_point now) {
                reply != nullptr ? on_reply(*reply, source, now) : back_off(now);
            });
    }

private:
    bool wanted() {
        const record_store::guard lock{store_};
        return !core_.sequences.identity().valid() && !store_.idle();
    }

    void on_reply(const init_producer_id_reply& reply, const std::string& source, time_point now) {
        if (core_.sequences.identity().valid()) return;  // Another broker was quicker.
        const failure why = because(reply.error, source + " answered InitProducerId with " + describe(reply.error));
        if (reply.error != broker_errc::none && !traits_of(reply.error).retry && !traits_of(reply.error).maybe_written)
            return refuse(why, now);
        const record_store::guard lock{store_};
        if (reply.error == broker_errc::none && reply.producer_id >= 0 && reply.producer_epoch >= 0) {
            // A new cluster may give out an id that it has already seen on our batches, and take more for duplicates.
            if (ids_had_.insert(reply.producer_id).second)
                core_.sequences.set_identity({reply.producer_id, reply.producer_epoch});
            failures_ = 0;
            not_before_ = at_once;
        } else {
            store_.note(store_.cluster_trouble, why.cause);
            back_off(now);
        }
    }

    void refuse(const failure& why, time_point now) {
        back_off(now);
        const record_store::guard lock{store_};
        store_.note(store_.cluster_trouble, why.cause);
        store_.notices.push_back({log_level::error, "producer id", *why.cause});
        store_.each_queue([&](partition_state& partition) {
            core_.outcomes.fail_each(partition, why, [](const batch& each) { return !each.sequenced(); });
        });
    }

    void back_off(time_point now) noexcept {
        not_before_ = backoff{store_.settings.retry_backoff, store_.settings.retry_backoff_max}.after_failures(
            now, ++failures_, client_.context().random);
    }

    accumulator_core& core_;
    record_store& store_;
    network_client& client_;
    std::set<std::int64_t> ids_had_;
    time_point not_before_ = at_once;
    std::uint32_t failures_ = 0;
};

}  // namespace kurier::detail
