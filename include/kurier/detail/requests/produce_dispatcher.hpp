#pragma once

#include <kurier/detail/requests/metadata_updater.hpp>

namespace kurier::detail {

/// The batches that one request has taken from a lane. It owns a share of each, and of the lane. Whichever it leaves
/// in flight go back to their queues.
class attempt_list {
public:
    attempt_list(accumulator_core& core, lane& route) noexcept : core_(core), route_(route) {}
    attempt_list(attempt_list&&) noexcept = default;
    attempt_list& operator=(attempt_list&&) = delete;

    ~attempt_list() {
        if (attempts.empty()) return;
        const record_store::guard lock{core_.store};
        for (const attempt& each : attempts) {
            if (each.current()) core_.outcomes.take_back(*each.source, handed_over);
            core_.store.release(*each.source);
        }
        --route_.users;
        if (core_.store.someone_waits) core_.store.nudge();
    }

    /// Under the lock.
    void drain(time_point now) {
        core_.departures.drain(route_, request_fill_bytes(core_.store.settings.max_request_bytes), now, attempts);
        if (!attempts.empty()) ++route_.users;
    }

    std::vector<attempt> attempts;
    bool handed_over = false;  ///< To the network.

private:
    accumulator_core& core_;
    lane& route_;
};

/// A Produce request under way. It keeps its batches until the reply has come and the write has ended.
class produce_exchange final : public exchange {
public:
    /// One topic's attempts. Its id is kept here, as the metadata may change before the reply.
    struct group {
        std::string_view name;
        uuid id;
        std::span<attempt> attempts;
    };

    produce_exchange(accumulator_core& core, metadata_updater& updater, lane& route, produce_reply& scratch,
                     attempt_list taken, time_point now)
        : core_(core), updater_(updater), route_(route), reply_(scratch), taken_(std::move(taken)), sent_(now) {
        std::ranges::sort(attempts_, [](const attempt& a, const attempt& b) {
            return in_name_order(*a.source->partition, *b.source->partition);
        });
        partitions_.reserve(attempts_.size());
        for (attempt& each : attempts_) {
            partitions_.push_back(each.source->partition);
            const topic_state& topic = *each.source->partition->topic;
            if (groups_.empty() || groups_.back().name.data() != topic.name.data())
                groups_.push_back({topic.name, topic.id, {&each, 0}});
            groups_.back().attempts = {groups_.back().attempts.data(), &each + 1};
        }
    }

    produce_exchange(const produce_exchange&) = delete;
    produce_exchange& operator=(const produce_exchange&) = delete;

    void on_handed_over() noexcept { taken_.handed_over = true; }

    std::span<const group> groups() const noexcept { return groups_; }
    std::size_t size() const noexcept { return attempts_.size(); }

    std::optional<std::int32_t> on_reply(byte_span body, std::int16_t version, time_point now) override {
        if (core_.store.settings.acks == acks::none) {
            settle_rest([&](batch& sent) { core_.outcomes.succeed(sent, {{}, persistence::possibly_written}, now); });
            return 0;
        }
        if (!read_reply(body, version, reply_, &problem)) return std::nullopt;
        std::vector<metadata_updater::moved_leader> hints;
        std::size_t answered = 0;
        for (const attempt& each : attempts_)
            prefetch_all_to_write(each.source->reports, report_list::first_block_bytes);
        {
            const record_store::guard lock{core_.store};
            prefetch_queues(partitions_);
            for (std::size_t i = 0; i < reply_.topics.size(); ++i) answered += settle_topic(i, version, hints, now);
            const auto latency = std::chrono::duration_cast<std::chrono::microseconds>(now - sent_);
            route_.latency.add(latency);
            core_.latency.add(latency);
            const std::chrono::milliseconds throttle{std::max(reply_.throttle_ms, 0)};
            route_.throttle_time += throttle;
            core_.store.throttle_time += throttle;
            core_.store.causes.resolve(route_.last_trouble);
        }
        if (answered < attempts_.size())
            on_failure(because(errc::malformed_reply, to_string(route_.broker) + " left a partition out of its reply"),
                       now);
        if (!hints.empty())
            updater_.on_hints(hints, reply_.brokers ? *reply_.brokers : std::span<const broker_address>{}, now);
        return reply_.throttle_ms;
    }

    void on_failure(const failure& why, time_point now) noexcept override {
        settle_rest([&](batch& sent) { core_.outcomes.retry(sent, why, true, now); });
    }

private:
    template <class Settle>
    void settle_rest(Settle settle) noexcept {
        const record_store::guard lock{core_.store};
        for (const attempt& each : attempts_) {
            if (each.current()) settle(*each.source);
        }
    }

    std::size_t settle_topic(std::size_t position, std::int16_t version,
                             std::vector<metadata_updater::moved_leader>& hints, time_point now) {
        const produce_reply_topic& told = reply_.topics[position];
        const auto matches = [&](const group& each) {
            return version >= first_produce_by_id ? each.id == told.id : each.name == told.name;
        };
        const bool in_place = position < groups_.size() && matches(groups_[position]);
        const auto topic =
            in_place ? groups_.begin() + static_cast<std::ptrdiff_t>(position) : std::ranges::find_if(groups_, matches);
        if (topic == groups_.end()) return 0;

        std::size_t settled = 0;
        const auto index_of = [](const attempt& each) { return each.source->partition->index; };
        for (const produce_reply_partition& result : told.partitions) {
            const auto sent = std::ranges::lower_bound(topic->attempts, result.index, {}, index_of);
            if (sent == topic->attempts.end() || index_of(*sent) != result.index) continue;
            // News of a topic that has been created anew since would be about the old one.
            const bool same_topic = sent->source->partition->topic->id == topic->id;
            if (same_topic && acknowledges(result) && sent->superseded())
                core_.outcomes.on_late_success(*sent->source, result, now);
            if (!sent->current()) continue;
            if (result.current_leader && same_topic)
                hints.push_back({topic->name, result.index, *result.current_leader});
            core_.outcomes.on_reply(*sent->source, result, route_.broker, now);
            ++settled;
        }
        return settled;
    }

    accumulator_core& core_;
    metadata_updater& updater_;
    lane& route_;
    produce_reply& reply_;
    attempt_list taken_;
    std::vector<attempt>& attempts_ = taken_.attempts;
    std::vector<partition_state*> partitions_;
    std::vector<group> groups_;
    time_point sent_;
};

/// Sends each broker one request at a time, from its lane. A lane is drained only when its connection can take the
/// request, so batches grow while a broker is busy.
class dispatcher {
public:
    dispatcher(accumulator_core& core, network_client& client, metadata_updater& updater)
        : core_(core), store_(core.store), client_(client), updater_(updater) {
        const config& settings = store_.settings;
        if (!settings.transactional_id.empty()) request_.transactional_id = settings.transactional_id;
        request_.acks = static_cast<std::int16_t>(settings.acks);
        request_.timeout_ms =
            static_cast<std::int32_t>(settings.ack_timeout.value_or(settings.request_timeout).count());
    }

    void poll(turn& at) {
        for (auto& entry : store_.lanes) serve(entry.second, at);  // Only this thread adds lanes.
    }

private:
    void serve(lane& route, turn& at) {
        session* const broker = client_.session_to(route.broker);
        const bool foreign = broker != nullptr && broker->foreign();
        const bool can_send = broker != nullptr && !foreign && broker->can_send(at.now());
        const bool stalled = broker != nullptr && broker->stalls_at() <= at.now();
        const bool down = client_.down(route.broker);
        attempt_list taken{core_, route};
        bool has_work = false;
        bool producing = false;
        {
            const record_store::guard lock{store_};
            core_.routes.set_slow(route, stalled || down);
            if (can_send) taken.drain(at.now());
            route.busy = broker != nullptr && (!can_send || !taken.attempts.empty());
            if (can_send && !route.busy) at.wake_by(route.due);
            producing = !store_.flushes.idle();
            has_work = route.held_bytes > 0 && (stalled || !route.waiting.empty());
        }
        // Keyless records avoid a broker that is down, so nothing else would find out that it is back.
        if (broker == nullptr && (has_work || (down && producing && client_.member(route.broker))))
            client_.connect(route.broker, at);
        const bool may_have_moved = stalled && has_work && store_.broker_count > 1;
        if (foreign || may_have_moved) updater_.request_update();
        if (!taken.attempts.empty()) send(*broker, route, std::move(taken), at.now());
    }

    void send(session& broker, lane& route, attempt_list taken, time_point now) {
        const std::vector<attempt>& attempts = taken.attempts;
        const bool by_id = std::ranges::all_of(
            attempts, [](const attempt& each) { return each.source->partition->topic->id != uuid{}; });
        // The version tells the broker which transaction protocol is meant.
        const bool old_transactions = request_.transactional_id && !core_.sequences.joins_implicitly;
        const auto cap = static_cast<std::int16_t>(old_transactions ? first_produce_of_transactions_v2 - 1
                                                   : by_id          ? produce_api.max
                                                                    : first_produce_by_id - 1);
        const std::optional<std::int16_t> version = broker.version(produce_api, cap);
        if (!version) return refuse(route, attempts);

        for (const attempt& each : attempts) {
            each.source->sent_by_name = *version < first_produce_by_id;
            prefetch_first_records(*each.source);
        }
        auto under_way = std::make_shared<produce_exchange>(
            core_, updater_, route, replies_[static_cast<std::size_t>(*version)], std::move(taken), now);
        headers_.resize(under_way->size());
        request_.topics.resize(under_way->groups().size());
        auto header = headers_.begin();
        auto topic = request_.topics.begin();
        for (const produce_exchange::group& group : under_way->groups()) {
            topic->name = group.name;
            topic->id = group.id;
            topic->partitions.clear();
            for (const attempt& each : group.attempts) {
                write_batch_header(*header, each.header, each.source->bytes());
                topic->partitions.push_back({each.source->partition->index, {*header++, each.source->bytes()}});
            }
            ++topic;
        }
        broker.link.send(request_, *version, under_way, now, store_.settings.acks != acks::none);
        under_way->on_handed_over();
    }

    static void prefetch_first_records(const batch& source) noexcept {
        const std::size_t size = std::min<std::size_t>(source.bytes().size(), 1024);
        for (std::size_t at = 0; at < size; at += cache_line_bytes) prefetch_to_read(source.data.data(), at);
    }

    void refuse(lane& route, const std::vector<attempt>& attempts) {
        const failure why =
            because(errc::unsupported_broker, to_string(route.broker) + " offers no version of Produce that fits");
        const record_store::guard lock{store_};
        route.busy = false;
        for (const attempt& each : attempts) {
            if (!each.current()) continue;
            core_.outcomes.take_back(*each.source, false);
            core_.outcomes.fail(*each.source, why);
        }
    }

    accumulator_core& core_;
    record_store& store_;
    network_client& client_;
    metadata_updater& updater_;

    // Kept for their memory.
    produce_request request_;
    std::vector<std::array<std::byte, batch_header_bytes>> headers_;
    std::array<produce_reply, produce_api.max + 1> replies_;
};

}  // namespace kurier::detail
