#pragma once

// A broker's answer to one request, with the errors that it may give in place of the usual one.

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "brokers.hpp"

namespace sim {

using bytes = std::vector<std::byte>;

class answers {
public:
    answers(world& in, const scenario& plan, brokers& cluster, history& log)
        : world_(in), dice_(in.dice), plan_(plan), brokers_(cluster), history_(log) {}

    /// Looks at a request as it leaves. One that may create topics must name only those that are in use.
    void inspect(std::int32_t broker, const bytes& frame) {
        if (kurier::detail::load_big<std::int16_t>(frame.data() + 4) != static_cast<std::int16_t>(api_key::metadata))
            return;
        const std::optional<mock::request> request = brokers_.model().decode(broker, std::span{frame}.subspan(4));
        const auto& asked = std::get<kurier::detail::metadata_request>(request.value().body);
        if (!asked.auto_create || plan_.link_bytes_per_second > 0 || plan_.rates.slow_callback > 0) return;
        for (const auto& topic : asked.topics.value()) {
            if (std::ranges::none_of(history_.records,
                                     [&](const sent_record& each) { return needs(each, topic.name); }))
                world_.violate("a topic would be created though nothing waits for it", topic.name);
        }
    }

    /// A broker that has forgotten a producer goes on from such a request, and its next answers look like a loss.
    void on_stray_request() {
        if (brokers_.has_forgotten_producers()) history_.loss_is_plausible = true;
    }

    mock::response to(std::int32_t broker, const bytes& frame) {
        std::optional<mock::request> request = brokers_.model().decode(broker, std::span{frame}.subspan(4));
        if (!request) {
            world_.violate("a request cannot be read");
            return {.close = true};
        }
        describe(*request);
        if (request->summary.api == api_key::produce) check_producer_ids(*request);
        if (strikes(plan_.rates.error)) request->injected = error_for(*request);
        if (strikes(plan_.rates.throttle)) {
            request->throttle_ms = dice_.between(1, 400);
            world_.note("throttled", request->throttle_ms);
        }
        mock::response response = brokers_.model().serve(*request, world_.instant().wall);
        if (request->summary.api == api_key::metadata) perhaps_stale(response.frame);
        if (request->summary.api == api_key::produce && !response.frame.empty()) review(*request, response.frame);
        return response;
    }

private:
    using api_key = kurier::testing::api_key;
    using enum kurier::broker_errc;

    // An error is never a lie: only those in `after_the_work` follow a request that took effect.
    static constexpr std::array after_the_work{request_timed_out,      not_enough_replicas_after_append,
                                               not_leader_or_follower, kafka_storage_error,
                                               network_exception,      unknown_topic_or_partition};
    static constexpr std::array of_leaders{leader_not_available,      broker_not_available,  replica_not_available,
                                           listener_not_found,        fenced_leader_epoch,   unknown_leader_epoch,
                                           unknown_topic_id,          inconsistent_topic_id, not_enough_replicas,
                                           throttling_quota_exceeded, policy_violation};
    static constexpr std::array of_batches{corrupt_message,
                                           message_too_large,
                                           record_list_too_large,
                                           invalid_record,
                                           invalid_timestamp,
                                           invalid_required_acks,
                                           unsupported_for_message_format,
                                           unsupported_compression_type,
                                           out_of_order_sequence_number,
                                           unknown_producer_id,
                                           invalid_producer_epoch};
    static constexpr std::array of_coordinators{coordinator_load_in_progress, coordinator_not_available,
                                                not_coordinator, concurrent_transactions};
    static constexpr std::array of_transactions{producer_fenced,
                                                invalid_producer_epoch,
                                                invalid_txn_state,
                                                invalid_producer_id_mapping,
                                                transaction_abortable,
                                                unknown_producer_id,
                                                transactional_id_authorization_failed,
                                                group_authorization_failed,
                                                illegal_generation,
                                                unknown_member_id,
                                                fenced_instance_id};
    static constexpr std::array of_anything{
        unknown_server_error, topic_authorization_failed, cluster_authorization_failed, invalid_topic_exception,
        invalid_request,      unsupported_version,        kurier::broker_errc{999}};

    bool strikes(int rate) { return !world_.calm && dice_.percent(rate); }

    // A request for a record may be under way for some time after its outcome.
    bool needs(const sent_record& record, const std::string& topic) const {
        if (record.topic != topic) return false;
        if (record.decided == 0) return true;
        if (!record.accepted) return record.waited || record.refusal == kurier::broker_errc::unknown_topic_or_partition;
        const duration lingering = 12 * plan_.settings.request_timeout + 3s;
        const time_point over = record.callbacks > 0
                                    ? record.reported
                                    : *record.accepted + plan_.settings.for_topic(topic).delivery_timeout;
        return world_.now() <= over + lingering;
    }

    void describe(const mock::request& request) {
        world_.note("request", "api", static_cast<int>(request.summary.api), "to broker", request.summary.broker, "id",
                    request.correlation_id);
        const auto* produce = std::get_if<kurier::detail::produce_request>(&request.body);
        if (produce == nullptr) return;
        auto target = request.summary.targets.begin();
        for (const auto& topic : produce->topics) {
            for (const auto& partition : topic.partitions) {
                const std::byte* const header = partition.records.body.data();
                world_.note("batch", target->topic, target->partition, "epoch",
                            kurier::detail::load_big<std::int16_t>(header + 51), "sequence",
                            kurier::detail::load_big<std::int32_t>(header + 53), "records", target->records);
                ++target;
            }
        }
    }

    mock::injected_error error_for(const mock::request& request) {
        mock::injected_error chosen = plan_.hostile() && dice_.percent(25) ? lasting_error(request.summary.api)
                                                                           : passing_error(request.summary.api);
        if (!request.summary.targets.empty() && dice_.percent(50)) {
            const kurier::testing::request_target one = dice_.among(request.summary.targets);
            chosen.topic = one.topic;
            chosen.partition = one.partition;
        }
        if (chosen.error == out_of_order_sequence_number) history_.loss_is_plausible = true;
        world_.note(chosen.after_applying ? "error after the work" : "error", static_cast<int>(chosen.error));
        return chosen;
    }

    mock::injected_error passing_error(api_key api) {
        switch (api) {
            case api_key::api_versions: return {};
            case api_key::metadata:
                return {dice_.one_of({leader_not_available, unknown_topic_or_partition,
                                      plan_.old_metadata ? leader_not_available : rebootstrap_required})};
            case api_key::produce:
                if (dice_.percent(40)) return {dice_.among(of_leaders)};
                // Only a request that waits for replicas can fail once it is appended.
                return {dice_.among(after_the_work), plan_.settings.acks == kurier::acks::all && dice_.percent(60)};
            default:
                return dice_.percent(70)
                           ? mock::injected_error{dice_.among(of_coordinators)}
                           : mock::injected_error{
                                 dice_.one_of({request_timed_out, not_coordinator, coordinator_not_available}), true};
        }
    }

    mock::injected_error lasting_error(api_key api) {
        if (dice_.percent(10)) return {unknown_server_error, true};
        if (api == api_key::produce && dice_.percent(70)) return {dice_.among(of_batches)};
        if (plan_.transactional && dice_.percent(60)) return {dice_.among(of_transactions)};
        return {dice_.among(of_anything)};
    }

    // A broker that is behind says what was once true of its own cluster.
    void perhaps_stale(bytes& frame) {
        std::vector<bytes>& earlier = old_metadata_[brokers_.incarnation()];
        earlier.push_back(frame);
        if (!strikes(plan_.rates.stale_metadata)) return;
        world_.note("stale metadata");
        if (brokers_.has_replaced_a_topic()) history_.loss_is_plausible = true;
        bytes old = dice_.among(earlier);
        std::copy_n(frame.begin() + 4, 4, old.begin() + 4);  // The correlation id.
        frame = std::move(old);
    }

    // Where topics have ids, the producer can always tell that the cluster is a new one.
    void check_producer_ids(const mock::request& request) {
        constexpr std::size_t id_position = 43;
        if (plan_.old_metadata || plan_.transactional) return;
        for (const auto& topic : std::get<kurier::detail::produce_request>(request.body).topics) {
            for (const auto& each : topic.partitions) {
                if (brokers_.belongs_to_stranger(
                        kurier::detail::load_big<std::int64_t>(&each.records.body[id_position])))
                    world_.violate("a batch goes under a stranger's producer id");
            }
        }
    }

    // Some brokers acknowledge a batch by calling it a duplicate.
    void review(const mock::request& request, bytes& frame) {
        kurier::detail::produce_reply reply;
        kurier::detail::read_reply(std::span{frame}.subspan(8), request.summary.version, reply);
        const bool as_duplicate = plan_.idempotent() && strikes(plan_.rates.error / 5);
        for (auto& topic : reply.topics) {
            for (auto& each : topic.partitions) {
                if (as_duplicate && each.error == none) each.error = duplicate_sequence_number;
                world_.note("answer", each.index, "error", static_cast<int>(each.error), "offset", each.base_offset);
            }
        }
        if (!as_duplicate) return;
        kurier::detail::frame_buffer buffer;
        kurier::detail::write_reply(buffer, request.summary.version, request.correlation_id, reply);
        frame = buffer.flatten();
    }

    world& world_;
    chance& dice_;
    const scenario& plan_;
    brokers& brokers_;
    history& history_;
    std::map<std::uint32_t, std::vector<bytes>> old_metadata_;
};

}  // namespace sim
