#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/delivery/pending_records.hpp>
#include <kurier/detail/net/network_client.hpp>
#include <kurier/detail/wire/transaction_messages.hpp>

namespace kurier::detail {

/// Gets a producer id for idempotence without transactions, from any broker, once there are records to send.
class producer_id_fetcher {
public:
    producer_id_fetcher(shared_state& shared, network_client& client) noexcept : shared_(shared), client_(client) {}

    /// `is_fed` says that there are records outside the buffer.
    void poll(poll_context& timing, bool is_fed) {
        if (!shared_.settings().idempotent() || !shared_.settings().transactional_id.empty() || !wanted(is_fed) ||
            !timing.reached(not_before_))
            return;
        session* const broker = client_.any_broker(timing);
        if (broker == nullptr || broker->connection.awaits(init_producer_id_api)) return;
        const std::string source = to_string(broker->connection.broker);
        const std::optional<std::int16_t> version = broker->version(init_producer_id_api);
        if (!version) {
            refuse(
                because(errc::unsupported_broker, source + " gives out no producer ids: set enable.idempotence=false"),
                timing.now());
            return;
        }

        not_before_ = timing.now() + stall_timeout;  // If this broker has stalled by then, another is asked.
        broker->connection.ask<init_producer_id_reply>(
            init_producer_id_request{.timeout_ms = INT32_MAX}, *version, timing.now(),
            [this, source, doubts = client_.context().proof.doubts()](const init_producer_id_reply* reply,
                                                                      const failure&, time_point now) {
                if (reply == nullptr) {
                    back_off(now);
                    return;
                }
                if (doubts == client_.context().proof.doubts()) {
                    on_reply(*reply, source, now);
                    return;
                }
                not_before_ = at_once;  // It may be from a cluster that is no more.
            });
    }

private:
    static constexpr const char* advice_when_denied =
        ": idempotence, which is on by default, needs Write on a topic or, before Kafka 2.8, IdempotentWrite on the "
        "cluster; grant that, or set enable.idempotence=false and accept duplicates";

    // A new cluster may give out an id that it has already seen on our batches, and take more for duplicates. So
    // another is asked for, unless this broker seems to have no other; then an epoch that we never had sets them apart.
    void take(locked& state, producer_identity given) noexcept {
        const bool again = std::exchange(last_given_, given.id) == given.id && passed_over_;
        passed_over_ = false;
        if (std::ranges::find(ids_had_, std::optional{given.id}) == ids_had_.end()) {
            ids_had_[taken_++ % ids_had_.size()] = given.id;
        } else if (again && state.identity().unused_epoch() <= INT16_MAX) {
            given.epoch = std::max(given.epoch, static_cast<std::int16_t>(state.identity().unused_epoch()));
        } else if (!again) {
            passed_over_ = true;
            return;
        }
        sequencer{state}.set_identity(given);
    }

    bool wanted(bool is_fed) {
        locked state = shared_.lock();
        return !state.identity().get().valid() && (is_fed || !pending_records{state}.empty());
    }

    void on_reply(const init_producer_id_reply& reply, const std::string& source, time_point now) {
        if (shared_.lock().identity().get().valid()) return;  // Another broker was quicker.
        const bool denied = reply.error == broker_errc::cluster_authorization_failed;
        const failure why = because(reply.error, source + " answered InitProducerId with " + describe(reply.error) +
                                                     (denied ? advice_when_denied : ""));
        if (reply.error != broker_errc::none && !traits_of(reply.error).retry &&
            !traits_of(reply.error).maybe_written) {
            refuse(why, now);
            return;
        }
        locked state = shared_.lock();
        if (reply.error == broker_errc::none && reply.producer_id >= 0 && reply.producer_epoch >= 0) {
            take(state, {reply.producer_id, reply.producer_epoch});
            failures_ = 0;
            not_before_ = at_once;
        } else {
            state.status().note_cluster_error(why.cause);
            back_off(now);
        }
    }

    void refuse(const failure& why, time_point now) {
        back_off(now);
        locked state = shared_.lock();
        state.status().note_cluster_error(why.cause);
        state.outbox().log(log_level::error, "producer id", why.cause);
        pending_records{state}.fail_unnumbered(why);
    }

    void back_off(time_point now) noexcept {
        not_before_ = backoff{shared_.settings().retry_backoff, shared_.settings().retry_backoff_max}.after_failures(
            now, ++failures_, client_.context().random);
    }

    shared_state& shared_;

    network_client& client_;
    std::array<std::optional<std::int64_t>, 64> ids_had_{};  // The last ones.
    std::size_t taken_ = 0;
    std::int64_t last_given_ = -1;
    bool passed_over_ = false;
    time_point not_before_ = at_once;
    std::uint32_t failures_ = 0;
};

}  // namespace kurier::detail
