#pragma once

// Serves Produce, with a broker's checks in a broker's order.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <kurier/batch_reader.hpp>
#include <kurier/testing/detail/request.hpp>
#include <kurier/testing/detail/transaction_coordinator.hpp>

namespace kurier::detail::mock {

class produce_service {
public:
    produce_service(cluster_state& cluster, transaction_coordinator& coordinator) noexcept
        : cluster_(&cluster), coordinator_(&coordinator) {}

    template <compressor Codec>
    void add_codec(Codec codec) {
        const compression_type type = codec.type();
        codecs_[type] = [codec = std::move(codec)](batch_reader& reader, byte_span batch) mutable {
            return reader.read(batch, codec);
        };
    }

    produce_reply serve(const request& context, const produce_request& body, timestamp now) {
        produce_reply reply;
        for (const produce_request_topic& topic : body.topics) {
            const bool by_id = names_topics_by_id(context.summary);
            const std::string name{by_id ? cluster_->name_of(topic.id) : topic.name};
            produce_reply_topic& answers = reply.topics.emplace_back(produce_reply_topic{topic.name, topic.id});
            for (const produce_request_partition& partition : topic.partitions) {
                const write attempt{context.summary, body, name, partition.index, partition.records.body, now};
                produce_reply_partition answer{.index = partition.index};
                answer.error = context.injected.around(name, partition.index, [&] { return apply(attempt, answer); });
                if (answer.error != broker_errc::none) answer.base_offset = answer.append_time_ms = -1;
                if (answer.error == broker_errc::unknown_producer_id) answer.log_start_offset = 0;
                if (answer.error == broker_errc::not_leader_or_follower) add_leader_hint(attempt, answer, reply);
                answers.partitions.push_back(std::move(answer));
            }
        }
        return reply;
    }

private:
    struct write {
        const testing::received_request& summary;
        const produce_request& body;
        const std::string& topic;
        std::int32_t index;
        byte_span batch;
        timestamp now;
    };

    broker_errc apply(const write& attempt, produce_reply_partition& answer) {
        if (const broker_errc error = check_destination(attempt); error != broker_errc::none) return error;
        const testing::topic_options& options = cluster_->topic(attempt.topic).options;
        partition_log& log = cluster_->partition(attempt.topic, attempt.index).log;
        answer.log_start_offset = 0;

        if (attempt.batch.size() > options.max_message_bytes) return broker_errc::message_too_large;
        if (const broker_errc error = read_batch(attempt, answer); error != broker_errc::none) return error;
        if (const broker_errc error = check_transaction(attempt, log); error != broker_errc::none) return error;
        if (const broker_errc error = check_records(options, attempt.now, answer); error != broker_errc::none) {
            return error;
        }

        logged_batch batch = copy_batch(attempt, options);
        if (const auto earlier = log.find_duplicate(batch.header)) {
            answer.base_offset = earlier->base_offset;
            answer.append_time_ms = earlier->max_timestamp;
            return broker_errc::none;
        }
        const broker_errc error = log.check_sequence(batch.header, answer_to_unknown_producer(attempt));
        if (error != broker_errc::none) return error;
        if (options.log_append_time) answer.append_time_ms = batch.header.max_timestamp;
        answer.base_offset = log.append(std::move(batch));
        return broker_errc::none;
    }

    broker_errc check_destination(const write& attempt) {
        if (attempt.topic.empty() && names_topics_by_id(attempt.summary)) return broker_errc::unknown_topic_id;
        if (cluster_->denied_topics.contains(attempt.topic)) return broker_errc::topic_authorization_failed;
        const partition_state* partition = cluster_->find_partition(attempt.topic, attempt.index);
        if (partition == nullptr) return broker_errc::unknown_topic_or_partition;
        if (attempt.body.acks < -1 || attempt.body.acks > 1) return broker_errc::invalid_required_acks;
        return partition->leader == attempt.summary.broker ? broker_errc::none : broker_errc::not_leader_or_follower;
    }

    broker_errc read_batch(const write& attempt, produce_reply_partition& answer) {
        error_code error = reader_.read(attempt.batch);
        if (error == errc::unsupported_codec) {
            const compression_type type = reader_.compression();
            if (type == compression_type::zstd && attempt.summary.version < 7) return reader_.broker_error();
            const auto codec = codecs_.find(type);
            if (codec == codecs_.end()) {
                answer.message = "the mock cluster reads " + std::string{to_string(type)} + " only after add_codec";
                return reader_.broker_error();
            }
            error = codec->second(reader_, attempt.batch);
        }
        if (error) answer.message = reader_.problem();
        return reader_.broker_error();
    }

    static bool speaks_transactions_v2(const write& attempt) noexcept { return attempt.summary.version >= 12; }

    // At a transaction's first write here, the leader has the coordinator add the partition, or confirm it (KIP-890).
    broker_errc check_transaction(const write& attempt, const partition_log& log) {
        if (!reader_.transactional()) return broker_errc::none;
        if (!attempt.body.transactional_id) return broker_errc::transactional_id_authorization_failed;
        const producer_identity producer{reader_.producer_id(), reader_.producer_epoch()};
        if (log.in_transaction(producer.id, producer.epoch)) return broker_errc::none;
        if (!cluster_->broker(cluster_->transaction_coordinator).running) return broker_errc::not_enough_replicas;

        const std::string& name = *attempt.body.transactional_id;
        const participant here{attempt.topic, attempt.index};
        const bool v2 = speaks_transactions_v2(attempt);
        const broker_errc error =
            v2 ? coordinator_->add(name, producer, here) : coordinator_->verify(name, producer, here);
        if (error == broker_errc::producer_fenced) return broker_errc::invalid_producer_epoch;
        if (error == broker_errc::concurrent_transactions && !v2) return broker_errc::not_enough_replicas;
        if (error == broker_errc::transaction_abortable && attempt.summary.version < 11) {
            return broker_errc::invalid_txn_state;
        }
        return error;
    }

    broker_errc check_records(const testing::topic_options& options, timestamp now, produce_reply_partition& answer) {
        broker_errc error = broker_errc::none;
        std::int32_t index = 0;
        for (const record_view record : reader_.records()) {
            if (options.compacted && !record.key) {
                answer.record_errors.push_back({index, "a compacted topic takes no record without a key"});
                if (error == broker_errc::none) error = broker_errc::invalid_record;
            } else if (!options.log_append_time && !within_window(options, record.timestamp, now)) {
                answer.record_errors.push_back({index, "the timestamp is outside the topic's window"});
                error = broker_errc::invalid_timestamp;
            }
            ++index;
        }
        if (error != broker_errc::none) answer.message = "one or more records were rejected";
        return error;
    }

    static bool within_window(const testing::topic_options& options, timestamp stamp, timestamp now) noexcept {
        const auto count = stamp.time_since_epoch().count();
        if (count < 0) return count == -1 || options.timestamp_before_max == std::chrono::milliseconds::max();
        return now - stamp <= options.timestamp_before_max && stamp - now <= options.timestamp_after_max;
    }

    broker_errc answer_to_unknown_producer(const write& attempt) const noexcept {
        if (cluster_->options.reject_unknown_producers) return broker_errc::unknown_producer_id;
        const bool must_start_at_zero = reader_.transactional() && speaks_transactions_v2(attempt);
        return must_start_at_zero ? broker_errc::out_of_order_sequence_number : broker_errc::none;
    }

    static std::optional<std::string> own(bytes_view bytes) {
        return bytes ? std::optional<std::string>{*bytes} : std::nullopt;
    }

    logged_batch copy_batch(const write& attempt, const testing::topic_options& options) const {
        logged_batch batch{.header = {.attributes = reader_.transactional() ? transactional_flag : std::int16_t{0},
                                      .max_timestamp = -1,
                                      .producer_id = reader_.producer_id(),
                                      .producer_epoch = reader_.producer_epoch(),
                                      .base_sequence = reader_.base_sequence()}};
        batch_header& head = batch.header;
        batch.records.reserve(reader_.records().size());
        for (const record_view record : reader_.records()) {
            testing::stored_record& copy = batch.records.emplace_back(testing::stored_record{
                .partition = attempt.index,
                .timestamp = options.log_append_time ? attempt.now : record.timestamp,
                .key = own(record.key),
                .value = own(record.value),
                .compression = reader_.compression(),
                .producer_id = head.producer_id,
                .producer_epoch = head.producer_epoch,
                .sequence = head.producer_id < 0 ? -1 : sequence_after(head.base_sequence, head.count)});
            for (const header each : record.headers) copy.headers.emplace_back(each.key, own(each.value));
            head.max_timestamp = std::max<std::int64_t>(head.max_timestamp, copy.timestamp.time_since_epoch().count());
            ++head.count;
        }
        return batch;
    }

    void add_leader_hint(const write& attempt, produce_reply_partition& answer, produce_reply& reply) {
        const partition_state* partition = cluster_->find_partition(attempt.topic, attempt.index);
        if (partition == nullptr) return;
        const std::int32_t leader = cluster_->live_leader(*partition);
        answer.current_leader = leader_hint{leader, partition->leader_epoch};
        if (leader < 0) return;
        std::vector<broker_address>& listed = reply.brokers ? *reply.brokers : reply.brokers.emplace();
        if (std::ranges::count(listed, leader, &broker_address::id) > 0) return;
        listed.push_back({leader, cluster_->broker(leader).host, cluster_->broker(leader).port});
    }

    cluster_state* cluster_;
    transaction_coordinator* coordinator_;
    batch_reader reader_;
    std::map<compression_type, std::function<error_code(batch_reader&, byte_span)>> codecs_;
};

}  // namespace kurier::detail::mock
