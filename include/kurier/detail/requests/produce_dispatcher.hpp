#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <kurier/detail/requests/linger_stretch.hpp>
#include <kurier/detail/requests/produce_exchange.hpp>
#include <kurier/detail/requests/send_rhythm.hpp>

namespace kurier::detail {

/// Gives each broker at most one write in a poll, from its queue. That is drained only when its connection can take
/// a request, so batches grow while a broker is busy.
class produce_dispatcher {
public:
    produce_dispatcher(shared_state& shared, batch_selector& selector, network_client& client,
                       metadata_updater& updater)
        : shared_(shared), selector_(selector), client_(client), updater_(updater) {
        const config& settings = shared_.settings();
        if (!settings.transactional_id.empty()) request_.transactional_id = settings.transactional_id;
        request_.acks = static_cast<std::int16_t>(settings.acks);
        request_.timeout_ms =
            static_cast<std::int32_t>(settings.ack_timeout.value_or(settings.request_timeout).count());
    }

    const send_rhythm& rhythm() const noexcept { return rhythm_; }

    /// `is_fed` says that there are records outside the buffer.
    void poll(poll_context& timing, bool is_fed) {
        const time_point tick = rhythm_.next_tick(timing.now());
        const time_point::duration linger = stretch_.update(timing.now());
        timing.wake_by(std::min(tick, stretch_.next_update()));
        locked state = shared_.lock();
        state.polls().set_ticking(tick != never);
        state.brokers().set_linger(linger);
        broker_queue* next = state.brokers().next(nullptr);
        state.unlock();
        while (next != nullptr) next = serve(*next, timing, is_fed);
    }

private:
    // Returns the broker after it.
    broker_queue* serve(broker_queue& broker, poll_context& timing, bool is_fed) {
        session* const open = client_.session_to(broker.node);
        const bool foreign = open != nullptr && open->foreign();
        const bool can_send = open != nullptr && !foreign && open->can_send(timing.now()) && !rhythm_.holds_back();
        const bool stalled = open != nullptr && open->stalls_at() <= timing.now();
        const bool down = client_.down(broker.node);
        request_batches taken{shared_, broker};

        locked state = shared_.lock();
        leader_tracker{state}.set_slow(broker, stalled || down);
        if (can_send) taken.drain(state, selector_, timing.now());
        broker.busy = open != nullptr && (!can_send || !taken.empty());
        if (can_send && !broker.busy) timing.wake_by(broker.due);
        const bool has_more = broker.due <= timing.now();
        const bool producing = is_fed || !pending_records{state}.empty();
        const bool has_work = broker.held_bytes > 0 && (stalled || !broker.waiting.empty());
        const bool may_have_moved = stalled && has_work && state.brokers().count() > 1;
        const std::optional<std::int16_t> version = taken.empty() ? std::nullopt : choose_version(state, *open, taken);
        broker_queue* const next = state.brokers().next(&broker);
        state.unlock();

        // Keyless records avoid a broker that is down, so nothing else would find out that it is back.
        if (open == nullptr && (has_work || (down && producing && client_.member(broker.node))))
            client_.connect(broker.node, timing);
        if (foreign || may_have_moved) updater_.request_update();
        if (version) {
            add(*open, broker, std::move(taken), *version, timing.now());
            if (has_more) add_more(*open, broker, timing.now());
            open->connection.write(timing.now());
        } else if (!taken.empty()) {
            refuse(broker, taken.attempts());
        }
        return next;
    }

    // A request has one batch of a partition at most, so those for few partitions are small, and share a system call.
    void add_more(session& open, broker_queue& broker, time_point now) {
        constexpr std::size_t enough_bytes = std::size_t{256} << 10;
        try {
            while (open.connection.added_bytes() < enough_bytes && open.can_send(now)) {
                request_batches taken{shared_, broker};
                locked state = shared_.lock();
                taken.drain(state, selector_, now);
                const auto version = taken.empty() ? std::nullopt : choose_version(state, open, taken);
                state.unlock();
                if (!version) return;
                add(open, broker, std::move(taken), *version, now);
            }
        } catch (...) {
            open.connection.drop_added();
            throw;
        }
    }

    // The version tells the broker which transaction protocol is meant, and whether topics go by name or by id.
    static std::int16_t newest_version(locked& state, std::span<const attempt> attempts) noexcept {
        if (state.transactional() && !state.transaction().joins_implicitly())
            return first_produce_of_transactions_v2 - 1;
        for (const attempt& each : attempts) {
            if (each.topic_id == uuid{}) return first_produce_by_id - 1;
        }
        return produce_api.max;
    }

    static std::optional<std::int16_t> choose_version(locked& state, const session& open,
                                                      request_batches& taken) noexcept {
        const std::optional<std::int16_t> version = open.version(produce_api, newest_version(state, taken.attempts()));
        for (const attempt& each : taken.attempts()) each.source->sent_by_name = version < first_produce_by_id;
        return version;
    }

    void add(session& open, broker_queue& broker, request_batches taken, std::int16_t version, time_point now) {
        std::size_t piece_count = 0;
        for (const attempt& each : taken.attempts()) {
            prefetch_first_records(*each.source);
            piece_count += 2 * each.source->shared.size() + 1;
        }
        stretch_.on_small_batches(taken.attempts().size() - taken.full());
        rhythm_.on_request(taken.attempts(), taken.full(), open.connection.in_flight() == 0, now);
        pieces_.clear();
        pieces_.reserve(piece_count);
        auto under_way = std::make_shared<produce_exchange>(
            shared_, updater_, broker, replies_[static_cast<std::size_t>(version)], std::move(taken), now);
        headers_.resize(under_way->size());
        request_.topics.resize(under_way->groups().size());
        auto header = headers_.begin();
        auto topic = request_.topics.begin();
        for (const produce_exchange::group& group : under_way->groups()) {
            topic->name = group.name;
            topic->id = group.id;
            topic->partitions.clear();
            for (const attempt& each : group.attempts) {
                const batch& source = *each.source;
                const std::size_t first = pieces_.size();
                source.each_piece([this](byte_span piece) { pieces_.push_back(piece); });
                write_batch_header(*header, each.header, source.record_bytes(),
                                   [&source](const auto& visit) { source.each_piece(visit); });
                topic->partitions.push_back(
                    {source.partition->index, {.head = *header++, .rest = std::span{pieces_}.subspan(first)}});
            }
            ++topic;
        }
        open.connection.add(request_, version, std::move(under_way), now, shared_.settings().acks != acks::none);
    }

    static void prefetch_first_records(const batch& source) noexcept {
        const std::size_t size = std::min<std::size_t>(source.bytes().size(), 1024);
        for (std::size_t at = 0; at < size; at += cache_line_bytes) prefetch_to_read(source.data.data(), at);
    }

    void refuse(broker_queue& broker, std::span<const attempt> attempts) {
        const failure why =
            because(errc::unsupported_broker, to_string(broker.node) + " offers no version of Produce that fits");
        locked state = shared_.lock();
        broker.busy = false;
        for (const attempt& each : attempts) {
            if (!each.current()) continue;
            batch_outcomes{state}.take_back(*each.source, persistence::not_written);
            batch_outcomes{state}.fail(*each.source, why);
        }
    }

    shared_state& shared_;
    batch_selector& selector_;

    network_client& client_;
    metadata_updater& updater_;
    send_rhythm rhythm_{shared_.settings().linger};
    linger_stretch stretch_{shared_.settings().linger};

    // Kept for their memory.
    produce_request request_;
    std::vector<std::array<std::byte, batch_header_bytes>> headers_;
    std::array<produce_reply, produce_api.max + 1> replies_;
    std::vector<byte_span> pieces_;
};

}  // namespace kurier::detail
