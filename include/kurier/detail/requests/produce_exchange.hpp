#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/delivery/batch_selector.hpp>
#include <kurier/detail/delivery/pending_records.hpp>
#include <kurier/detail/delivery/reply_handler.hpp>
#include <kurier/detail/requests/metadata_updater.hpp>

namespace kurier::detail {

/// The batches that one request has taken from a broker's queue. It owns a share of each, and of the queue. Whichever
/// it leaves in flight go back to their queues.
class request_batches {
public:
    request_batches(shared_state& shared, broker_queue& broker) noexcept : shared_(shared), broker_(broker) {}
    request_batches(request_batches&&) noexcept = default;
    request_batches& operator=(request_batches&&) = delete;

    ~request_batches() {
        if (empty()) return;
        locked state = shared_.lock();
        for (const attempt& each : attempts_) {
            if (each.current()) batch_outcomes{state}.take_back(*each.source, persistence_);
            state.batches().release(*each.source);
        }
        --broker_.users;
        if (state.memory().wanted()) state.request_poll();
    }

    void drain(locked& state, batch_selector& selector, time_point now) {
        const std::size_t max_bytes = request_fill_bytes(state.settings().max_request_bytes);
        selector.find_ready(state, broker_, max_bytes, now);
        selector.take_found(state, broker_, max_bytes, now, attempts_);
        if (!empty()) ++broker_.users;
        for (const attempt& each : attempts_)
            full_ += each.source->raw_bytes > each.source->partition->topic->batch_limit / 2 ? 1U : 0U;
    }

    /// How many are over half full.
    std::size_t full() const noexcept { return full_; }

    bool empty() const noexcept { return attempts_.empty(); }
    std::span<attempt> attempts() noexcept { return attempts_; }

    /// The network has them, so from now on they may be written.
    void on_handed_over() noexcept { persistence_ = persistence::possibly_written; }

private:
    shared_state& shared_;
    broker_queue& broker_;
    std::vector<attempt> attempts_;
    std::size_t full_ = 0;
    persistence persistence_ = persistence::not_written;
};

/// A Produce request under way. It keeps its batches until the reply has come and the write has ended.
class produce_exchange final : public exchange {
public:
    /// One topic's attempts.
    struct group {
        std::string_view name;
        uuid id;
        std::span<attempt> attempts;
    };

    produce_exchange(shared_state& shared, metadata_updater& updater, broker_queue& broker, produce_reply& scratch,
                     request_batches taken, time_point now)
        : shared_(shared), updater_(updater), broker_(broker), reply_(scratch), taken_(std::move(taken)), sent_(now) {
        std::ranges::sort(attempts_, [](const attempt& a, const attempt& b) {
            return in_name_order(*a.source->partition, *b.source->partition);
        });
        partitions_.reserve(attempts_.size());
        for (attempt& each : attempts_) {
            partitions_.push_back(each.source->partition);
            const topic_state& topic = *each.source->partition->topic;
            if (groups_.empty() || groups_.back().name.data() != topic.name.data())
                groups_.push_back({topic.name, each.topic_id, {&each, 0}});
            groups_.back().attempts = {groups_.back().attempts.data(), &each + 1};
        }
    }

    produce_exchange(const produce_exchange&) = delete;
    produce_exchange& operator=(const produce_exchange&) = delete;

    void on_handed_over() noexcept override { taken_.on_handed_over(); }

    std::span<const group> groups() const noexcept { return groups_; }
    std::size_t size() const noexcept { return attempts_.size(); }

    std::optional<std::int32_t> on_reply(byte_span body, std::int16_t version, time_point now) override {
        if (shared_.settings().acks == acks::none) {
            for_each_in_flight([&](batch_outcomes& outcomes, batch& sent) {
                outcomes.succeed(sent, {{}, persistence::possibly_written}, now);
            });
            return 0;
        }
        if (!read_reply(body, version, reply_, &problem)) return std::nullopt;
        std::vector<metadata_updater::moved_leader> hints;
        std::size_t answered = 0;
        prefetch_attempts();
        {
            locked state = shared_.lock();
            for (std::size_t i = 0; i < reply_.topics.size(); ++i)
                answered += read_topic(state, i, version, hints, now);
            const auto latency = std::chrono::duration_cast<std::chrono::microseconds>(now - sent_);
            state.traffic().count_reply(broker_, latency, std::chrono::milliseconds{std::max(reply_.throttle_ms, 0)});
            state.causes().resolve(broker_.last_error);
        }
        if (answered < attempts_.size())
            on_failure(because(errc::malformed_reply, to_string(broker_.node) + " left a partition out of its reply"),
                       now);
        if (!hints.empty())
            updater_.on_hints(hints, reply_.brokers ? *reply_.brokers : std::span<const broker_address>{}, now);
        return reply_.throttle_ms;
    }

    void on_failure(const failure& why, time_point now) noexcept override {
        for_each_in_flight([&](batch_outcomes& outcomes, batch& sent) {
            outcomes.retry(sent, why, persistence::possibly_written, now);
        });
    }

private:
    // Before the lock, which is then held for less long.
    void prefetch_attempts() const noexcept {
        for (const attempt& each : attempts_) {
            prefetch_all_to_write(each.source, sizeof(batch));
            each.source->prefetch_callbacks();
        }
        for (const partition_state* each : partitions_) prefetch_all_to_write(each, sizeof(partition_state));
    }

    template <class Decide>
    void for_each_in_flight(Decide decide) noexcept {
        locked state = shared_.lock();
        batch_outcomes outcomes{state};
        for (const attempt& each : attempts_) {
            if (each.current()) decide(outcomes, *each.source);
        }
    }

    std::size_t read_topic(locked& state, std::size_t position, std::int16_t version,
                           std::vector<metadata_updater::moved_leader>& hints, time_point now) {
        const produce_reply_topic& described = reply_.topics[position];
        const auto matches = [&](const group& each) {
            return version >= first_produce_by_id ? each.id == described.id : each.name == described.name;
        };
        const bool in_place = position < groups_.size() && matches(groups_[position]);
        const auto topic =
            in_place ? groups_.begin() + static_cast<std::ptrdiff_t>(position) : std::ranges::find_if(groups_, matches);
        if (topic == groups_.end()) return 0;

        std::size_t answered = 0;
        const auto index_of = [](const attempt& each) { return each.source->partition->index; };
        for (const produce_reply_partition& result : described.partitions) {
            const auto sent = std::ranges::lower_bound(topic->attempts, result.index, {}, index_of);
            if (sent == topic->attempts.end() || index_of(*sent) != result.index) continue;
            // News of a topic that has been created anew since would be about the old one.
            const bool same_topic = sent->source->partition->topic->id == topic->id;
            if (same_topic && acknowledges(result) && sent->superseded())
                reply_handler{state}.on_late_success(*sent->source, result, now);
            if (!sent->current()) continue;
            if (result.current_leader && same_topic)
                hints.push_back({topic->name, result.index, *result.current_leader});
            reply_handler{state}.on_reply(*sent->source, result, broker_.node, now);
            ++answered;
        }
        return answered;
    }

    shared_state& shared_;
    metadata_updater& updater_;
    broker_queue& broker_;
    produce_reply& reply_;
    request_batches taken_;
    const std::span<attempt> attempts_ = taken_.attempts();
    std::vector<partition_state*> partitions_;
    std::vector<group> groups_;
    time_point sent_;
};

}  // namespace kurier::detail
