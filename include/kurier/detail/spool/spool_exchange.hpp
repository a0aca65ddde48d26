#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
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
    std::vector<std::int64_t> timestamps{};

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
        const key where{attempt->topic, attempt->partition};
        names_[attempt->topic_id] = attempt->topic;
        batches_.emplace(where, sent_batch{std::move(attempt), std::move(encoded)});
    }

    /// It refers to the batches' bytes.
    produce_request request(time_point now) {
        sent_ = now;
        const config& settings = shared_.settings();
        produce_request made{
            .acks = static_cast<std::int16_t>(settings.acks),
            .timeout_ms = static_cast<std::int32_t>(settings.ack_timeout.value_or(settings.request_timeout).count())};
        for (const auto& [where, batch] : batches_) {
            if (made.topics.empty() || made.topics.back().name != where.first)
                made.topics.push_back({batch.attempt->topic, batch.attempt->topic_id});
            made.topics.back().partitions.push_back({where.second, {.body = batch.encoded.bytes()}});
        }
        return made;
    }

    std::optional<std::int32_t> on_reply(byte_span body, std::int16_t version, time_point now) override {
        produce_reply reply;
        if (!read_reply(body, version, reply, &problem)) return std::nullopt;
        for (produce_reply_topic& topic : reply.topics)
            take_answers(version >= first_produce_by_id ? names_[topic.id] : std::string_view{topic.name}, topic);
        const node& from = batches_.begin()->second.attempt->broker;
        const auto is_answered = [](const auto& each) { return each.second.attempt->reply.has_value(); };
        if (!std::ranges::all_of(batches_, is_answered))
            on_failure(because(errc::malformed_reply, to_string(from) + " left a partition out of its reply"), now);

        locked state = shared_.lock();
        if (broker_queue* const broker = state.brokers().find(from.id)) {
            const auto latency = std::chrono::duration_cast<std::chrono::microseconds>(now - sent_);
            state.traffic().count_reply(*broker, latency, std::chrono::milliseconds{std::max(reply.throttle_ms, 0)});
            state.causes().resolve(broker->last_error);
        }
        return reply.throttle_ms;
    }

    void on_failure(const failure& why, time_point /*now*/) noexcept override {
        for (const auto& [where, each] : batches_) {
            if (!each.attempt->reply) each.attempt->unanswered = why;
        }
    }

private:
    using key = std::pair<std::string_view, std::int32_t>;

    struct sent_batch {
        std::shared_ptr<spool_attempt> attempt;
        encoded_batch encoded;
    };

    void take_answers(std::string_view name, produce_reply_topic& topic) noexcept {
        for (produce_reply_partition& each : topic.partitions) {
            if (const auto found = batches_.find({name, each.index}); found != batches_.end())
                found->second.attempt->reply = std::move(each);
        }
    }

    shared_state& shared_;
    std::map<key, sent_batch> batches_;
    std::map<uuid, std::string_view> names_;
    std::size_t size_bytes_ = 0;
    time_point sent_{};
};

}  // namespace kurier::detail
