#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/net/connection.hpp>
#include <kurier/detail/spool/batch_encoder.hpp>
#include <kurier/detail/wire/produce_messages.hpp>

namespace kurier::detail {

/// One sending of a stored batch, and what came of it.
struct spool_attempt {
    std::string topic{};
    uuid topic_id{};
    std::int32_t partition = 0;
    node broker{};
    std::size_t sent_bytes = 0;
    std::size_t plain_bytes = 0;
    std::int64_t max_timestamp = 0;

    // One of these, once it is over.
    std::optional<produce_reply_partition> reply{};
    failure unanswered{};
};

/// A Produce request of a spool's. It only notes the answers, which the next poll takes in.
class spool_exchange final : public exchange {
public:
    explicit spool_exchange(shared_state& shared) noexcept : shared_(shared) {}

    bool empty() const noexcept { return batches_.empty(); }
    std::size_t size_bytes() const noexcept { return size_bytes_; }

    void add(std::shared_ptr<spool_attempt> attempt, encoded_batch encoded) {
        constexpr std::size_t framing_bytes = 32;
        size_bytes_ += encoded.size_bytes + attempt->topic.size() + framing_bytes;
        batches_.push_back({std::move(attempt), std::move(encoded)});
    }

    /// It refers to the batches' bytes.
    produce_request request(time_point now) {
        sent_ = now;
        const config& settings = shared_.settings();
        produce_request made{
            .acks = static_cast<std::int16_t>(settings.acks),
            .timeout_ms = static_cast<std::int32_t>(settings.ack_timeout.value_or(settings.request_timeout).count())};
        for (const auto& [attempt, encoded] : batches_) {
            auto topic = std::ranges::find(made.topics, attempt->topic, &produce_request_topic::name);
            if (topic == made.topics.end()) topic = made.topics.insert(topic, {attempt->topic, attempt->topic_id});
            topic->partitions.push_back({attempt->partition, {.body = encoded.bytes()}});
        }
        return made;
    }

    std::optional<std::int32_t> on_reply(byte_span body, std::int16_t version, time_point now) override {
        produce_reply reply;
        if (!read_reply(body, version, reply, &problem)) return std::nullopt;
        for (const sent_batch& each : batches_) take_answer(*each.attempt, reply, version);

        locked state = shared_.lock();
        if (broker_queue* const broker = state.brokers().find(batches_.front().attempt->broker.id)) {
            const auto latency = std::chrono::duration_cast<std::chrono::microseconds>(now - sent_);
            state.traffic().count_reply(*broker, latency, std::chrono::milliseconds{std::max(reply.throttle_ms, 0)});
            state.causes().resolve(broker->last_error);
        }
        return reply.throttle_ms;
    }

    void on_failure(const failure& why, time_point /*now*/) noexcept override {
        for (const sent_batch& each : batches_) {
            if (!each.attempt->reply) each.attempt->unanswered = why;
        }
    }

private:
    struct sent_batch {
        std::shared_ptr<spool_attempt> attempt;
        encoded_batch encoded;
    };

    static void take_answer(spool_attempt& attempt, produce_reply& reply, std::int16_t version) {
        for (produce_reply_topic& topic : reply.topics) {
            if (version >= first_produce_by_id ? topic.id != attempt.topic_id : topic.name != attempt.topic) continue;
            const auto found = std::ranges::find(topic.partitions, attempt.partition, &produce_reply_partition::index);
            if (found != topic.partitions.end()) attempt.reply = std::move(*found);
        }
        if (!attempt.reply)
            attempt.unanswered =
                because(errc::malformed_reply, to_string(attempt.broker) + " left a partition out of its reply");
    }

    shared_state& shared_;
    std::vector<sent_batch> batches_;
    std::size_t size_bytes_ = 0;
    time_point sent_{};
};

}  // namespace kurier::detail
