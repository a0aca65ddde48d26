#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include <kurier/detail/client/accumulator_core.hpp>
#include <kurier/detail/net/network_client.hpp>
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
            [this, source, doubts = client_.context().proof.doubts()](const init_producer_id_reply* reply,
                                                                      const failure&, time_point now) {
                if (reply == nullptr) return back_off(now);
                if (doubts == client_.context().proof.doubts()) return on_reply(*reply, source, now);
                not_before_ = at_once;  // It may be from a cluster that is no more.
            });
    }

private:
    static constexpr const char* advice_when_denied =
        ": idempotence, which is on by default, needs Write on a topic or, before Kafka 2.8, IdempotentWrite on the "
        "cluster; grant that, or set enable.idempotence=false and accept duplicates";

    // A new cluster may give out an id that it has already seen on our batches, and take more for duplicates. So
    // another is asked for, unless this broker seems to have no other; then an epoch that we never had sets them apart.
    void take(producer_identity given) noexcept {
        const bool again = std::exchange(last_given_, given.id) == given.id && passed_over_;
        passed_over_ = false;
        if (std::ranges::find(ids_had_, std::optional{given.id}) == ids_had_.end()) {
            ids_had_[taken_++ % ids_had_.size()] = given.id;
        } else if (again && core_.sequences.unused_epoch() <= INT16_MAX) {
            given.epoch = std::max(given.epoch, static_cast<std::int16_t>(core_.sequences.unused_epoch()));
        } else if (!again) {
            passed_over_ = true;
            return;
        }
        core_.sequences.set_identity(given);
    }

    bool wanted() {
        const record_store::guard lock{store_};
        return !core_.sequences.identity().valid() && !store_.flushes.idle();
    }

    void on_reply(const init_producer_id_reply& reply, const std::string& source, time_point now) {
        if (core_.sequences.identity().valid()) return;  // Another broker was quicker.
        const bool denied = reply.error == broker_errc::cluster_authorization_failed;
        const failure why = because(reply.error, source + " answered InitProducerId with " + describe(reply.error) +
                                                     (denied ? advice_when_denied : ""));
        if (reply.error != broker_errc::none && !traits_of(reply.error).retry && !traits_of(reply.error).maybe_written)
            return refuse(why, now);
        const record_store::guard lock{store_};
        if (reply.error == broker_errc::none && reply.producer_id >= 0 && reply.producer_epoch >= 0) {
            take({reply.producer_id, reply.producer_epoch});
            failures_ = 0;
            not_before_ = at_once;
        } else {
            store_.causes.note(store_.cluster_trouble, why.cause);
            back_off(now);
        }
    }

    void refuse(const failure& why, time_point now) {
        back_off(now);
        const record_store::guard lock{store_};
        store_.causes.note(store_.cluster_trouble, why.cause);
        store_.log(log_level::error, "producer id", why.cause);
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
    std::array<std::optional<std::int64_t>, 64> ids_had_{};  // The last ones.
    std::size_t taken_ = 0;
    std::int64_t last_given_ = -1;
    bool passed_over_ = false;
    time_point not_before_ = at_once;
    std::uint32_t failures_ = 0;
};

}  // namespace kurier::detail
