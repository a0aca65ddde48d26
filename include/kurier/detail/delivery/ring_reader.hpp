#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/buffer/admission.hpp>
#include <kurier/detail/buffer/lone_delivery.hpp>
#include <kurier/detail/buffer/payload_source.hpp>
#include <kurier/detail/buffer/writer_ring.hpp>
#include <kurier/detail/util/tick_scale.hpp>

namespace kurier::detail {

/// The I/O side of a writer's ring. It moves the records on to their batches, in order, so one that finds no room holds
/// up all behind it, and stands in line for room as a send would. The writer wakes nobody, so it looks again and again:
/// less often the longer nothing moves.
class ring_reader final : public intake_queue, waiting_send {
public:
    ring_reader(locked& state, buffer bytes, std::shared_ptr<writer_ring> ring, tick_clock clock,
                bool may_sleep) noexcept
        : memory_(state.memory()),
          bytes_(std::move(bytes)),
          ring_(std::move(ring)),
          clock_(std::move(clock)),
          may_sleep_(may_sleep),
          generation_(state.flushes().generation()),
          next_generation_(generation_) {
        memory_.add_ring(bytes_.size());
    }

    ring_reader(const ring_reader&) = delete;
    ring_reader& operator=(const ring_reader&) = delete;

    ~ring_reader() override {
        BOOST_ASSERT(read_ == ring_->head());
        release_memory();
    }

    void release_memory() noexcept override {
        memory_.remove_ring(bytes_.size());
        bytes_ = {};
    }

    bool empty() const noexcept override { return read_ == ring_->head() && !ring_->has_refused_for_good(); }
    std::uint64_t oldest_generation() const noexcept override { return generation_; }
    void set_refusal(error_code refusal) noexcept override { ring_->set_refusal(refusal); }
    bool is_held_up() const noexcept override { return blocked_; }
    bool has_failures() const noexcept override { return read_ < failed_until_; }
    bool finished() const noexcept override { return ring_->writer_gone() && empty(); }
    std::uint64_t refused_sends() const noexcept override { return ring_->refusals(); }

    time_point poll(locked& state, time_point now) noexcept override {
        note_refusal(state);
        if (has_failures()) return at_once;
        const std::uint64_t before = read_;
        blocked_ = false;
        moved_ = 0;
        time_point first_due = never;
        look(state);
        if (read_ < seen_) first_due = move_on(state, now);
        ring_->free_up_to(read_);

        if (last_moved_ == never) last_moved_ = now;
        if (moved_ > 0) gap_ = (now - std::exchange(last_moved_, now)) / moved_;
        if (finished()) state.request_poll();  // Others may wait for the room that it leaves.
        const bool unfinished = !blocked_ && (read_ < seen_ || generation_ < state.flushes().generation());
        if (unfinished || read_ - before > bytes_.size() / 4) return at_once;
        return std::min(first_due, next_look(state, now));
    }

    void fail_all(locked& state, const failure& why) noexcept override {
        note_refusal(state);
        if (const std::uint64_t head = ring_->head(); read_ < head) fail_up_to(state, head, why);
    }

    std::size_t purge(locked& state, const topic_filter& which) noexcept override {
        std::size_t count = 0;
        each_undecided([&](ring_entry& entry, std::string_view topic) {
            if (!which.matches(topic)) return;
            entry.mark_purged();
            ++count;
        });
        if (count == 0) return 0;
        state.status().fail_transaction(purged());
        if (!has_failures()) fail_purged(state);
        return count;
    }

    void each_waiting(const record_visitor& visit) const override {
        const tick_scale scale = clock_();
        std::string_view row_topic;
        std::size_t count = 0;
        time_point first{};
        each_undecided([&](const ring_entry& entry, std::string_view topic) {
            if (count > 0 && topic.data() != row_topic.data()) visit(row_topic, std::exchange(count, 0), first);
            if (count == 0) first = scale.steady - scale.age_of(entry.ticks);
            row_topic = topic;
            ++count;
        });
        if (count > 0) visit(row_topic, count, first);
    }

    void report_failures(shared_state& shared, callback_arguments& arguments) noexcept override {
        constexpr std::size_t most_at_once = 128;
        const auto [why, until] = failures(shared.lock());
        std::uint64_t position = read_;
        const tick_scale scale = clock_();
        ring_topic topic = topic_;
        std::size_t count = 0;
        do {
            ring_entry& entry = entry_at(position);
            if (entry.topic_bytes() > 0) topic.set(entry.topic());
            encoded_source source{entry.payload(), entry.lacks()};
            const failure own = entry.purged() && why.error != errc::purged ? purged() : why;
            arguments.error = own.error;
            arguments.outcome = lone_delivery(own, topic.name(), -1);
            const record_loan loan{source, arguments.outcome};
            delivery_access::time(arguments.outcome) = timestamp{std::chrono::milliseconds{timestamp_of(entry, scale)}};
            entry.type->run_and_destroy(entry.slot(), 1, arguments);
            position += entry.size();
            ++count;
        } while (position < until && count < most_at_once && !changes_topic(position));

        locked state = shared.lock();
        topic_ = topic;
        read_ = position;
        ring_->free_up_to(read_);
        state.flushes().on_record_failed(why);
        state.causes().on_record_failed(why.cause);
        state.traffic().count_failed(state.topics().find(topic_.name()), count);
        state.request_poll();
    }

private:
    std::pair<failure, std::uint64_t> failures(const locked& /*state*/) const noexcept {
        return {failed_, failed_until_};
    }

    // Moves `position` past the unused end of the ring, if it is there.
    ring_entry& entry_at(std::uint64_t& position) const noexcept {
        std::size_t offset = position % bytes_.size();
        if (*std::launder(reinterpret_cast<const callback_type**>(bytes_.data() + offset)) == nullptr) {
            position += bytes_.size() - offset;
            offset = 0;
        }
        return *std::launder(reinterpret_cast<ring_entry*>(bytes_.data() + offset));
    }

    bool changes_topic(std::uint64_t position) const noexcept { return entry_at(position).topic_bytes() > 0; }

    // Calls `visit(entry, topic)` for the records that have neither failed nor been purged.
    template <class Visit>
    void each_undecided(Visit visit) const {
        std::string_view topic = topic_.name();
        for (std::uint64_t position = read_, head = ring_->head(); position < head;) {
            ring_entry& entry = entry_at(position);
            if (entry.topic_bytes() > 0) topic = entry.topic();
            if (position >= failed_until_ && !entry.purged()) visit(entry, topic);
            position += entry.size();
        }
    }

    // Fails the purged records at the front, if there are any.
    void fail_purged(locked& state) noexcept {
        std::uint64_t until = read_;
        const std::uint64_t head = ring_->head();
        while (until < head) {
            std::uint64_t position = until;
            const ring_entry& entry = entry_at(position);
            if (!entry.purged()) break;
            until = position + entry.size();
        }
        if (until > read_) fail_up_to(state, until, purged());
    }

    static std::int64_t timestamp_of(const ring_entry& entry, const tick_scale& scale) noexcept {
        if (entry.timestamp >= 0) return entry.timestamp;
        return std::chrono::floor<std::chrono::milliseconds>(scale.wall - scale.age_of(entry.ticks)).count();
    }

    // A record that is refused for good fails its transaction, whichever way it was sent.
    void note_refusal(locked& state) noexcept {
        if (const errc why = ring_->take_refused_for_good(); why != errc{})
            state.status().fail_transaction(
                because(why, [&] { return "a writer refused a record: " + make_error_code(why).message(); }));
    }

    // The records that are new since the last look were sent after it, so no flush before that has to wait for them.
    void look(locked& state) noexcept {
        if (read_ < seen_) return;
        generation_ = std::exchange(next_generation_, state.flushes().generation());
        seen_ = ring_->head();
        if (read_ == seen_) generation_ = next_generation_;
    }

    // Returns the deadline of a record that found no room.
    time_point move_on(locked& state, time_point now) noexcept {
        constexpr std::size_t most_records = 1024;
        constexpr std::size_t most_bytes = std::size_t{256} << 10;
        const std::uint64_t end = std::min(seen_, read_ + most_bytes);
        const tick_scale scale = clock_();
        const bool aborting = state.transaction().cannot_commit();
        if (aborting) state.waiting().withdraw(*this);
        if (aborting && state.flushes().idle()) {  // The records before these have been reported.
            fail_all(state, because(errc::transaction_aborted, [] { return "the transaction cannot commit"; }));
            return at_once;
        }
        const bool held =
            !aborting && waits_for == nullptr && invoke_noexcept([&] { state.flushes().hold(generation_); });
        blocked_ = !held;
        for (std::size_t count = 0; count < most_records && read_ < end && !blocked_ && !has_failures(); ++count)
            move_first(state, scale, now);
        if (held) state.flushes().drop(generation_);
        return blocked_ ? expire(state, scale, now) : never;
    }

    void move_first(locked& state, const tick_scale& scale, time_point now) noexcept {
        std::uint64_t position = read_;
        ring_entry& entry = entry_at(position);
        prefetch_to_read(&entry, 8 * cache_line_bytes);
        prefetch_to_read(&entry, 9 * cache_line_bytes);
        if (entry.topic_bytes() > 0) topic_.set(entry.topic());

        incoming_record first;
        first.timestamp = timestamp_of(entry, scale);
        first.partition = chosen_.value_or(entry.partition());
        first.named = entry.partition() != any_partition;
        first.partitioned = chosen_ || first.named;
        first.lacks = entry.lacks();
        first.callback = callback_source::in_slot(*entry.type, entry.slot());
        first.use_encoded(entry.payload());
        const origin from{
            .accepted = scale.steady - scale.age_of(entry.ticks), .generation = generation_, .overtaken = true};
        if (admission::append_accepted(state, topic_.name(), first, from)) [[likely]] {
            pass(entry, position);
            return;
        }
        if (entry.purged()) {  // Its mark names a partition that no topic has, so the short way is barred.
            fail_purged(state);
            return;
        }
        const placement placed = admission{state, now}.place_accepted(topic_.name(), first, from);
        if (placed.placed()) {
            pass(entry, position);
        } else if (placed.blocked() || placed.failed.error == errc::out_of_memory) {
            blocked_ = true;
            if (first.partitioned) chosen_ = first.partition;
            if (placed.blocked()) stand_in_line(state, first, from, placed);
        } else {
            fail_up_to(state, position + entry.size(), placed.failed);
        }
    }

    void pass(ring_entry& moved, std::uint64_t position) noexcept {
        moved.type->destroy(moved.slot());
        read_ = position + moved.size();
        chosen_.reset();
        ++moved_;
    }

    // If there is no memory even for that, the next poll tries again.
    void stand_in_line(locked& state, const incoming_record& first, const origin& from,
                       const placement& blocked) noexcept {
        record = first;
        accepted = from.accepted;
        generation = from.generation;
        invoke_noexcept([&] { state.waiting().enter_accepted(*this, blocked); });
    }

    // Its turn has come. A poll follows.
    void finish() noexcept override {
        std::uint64_t position = read_;
        ring_entry& entry = entry_at(position);
        if (result) {
            set_failed(position + entry.size(), result);
        } else {
            pass(entry, position);
        }
    }

    // Fails the records that are late, or returns when the first will be.
    time_point expire(locked& state, const tick_scale& scale, time_point now) noexcept {
        const std::uint64_t head = ring_->head();
        std::uint64_t late_until = read_;
        time_point first_due = never;
        const topic_settings* settings = &state.topic_settings().of(topic_.name());
        while (late_until < head) {
            std::uint64_t position = late_until;
            ring_entry& entry = entry_at(position);
            if (entry.topic_bytes() > 0) settings = &state.topic_settings().of(entry.topic());
            first_due = after(scale.steady - scale.age_of(entry.ticks), settings->delivery_timeout);
            if (first_due > now) break;
            late_until = position + entry.size();
        }
        if (late_until == read_) return first_due;
        const auto words = [&] {
            const shared_text cause = waits_for != nullptr ? state.status().last_error_of(*waits_for) : nullptr;
            return "a record for " + std::string{topic_.name()} +
                   " found no room in the buffer, and held up its writer" + (cause ? "; " + *cause : "");
        };
        fail_up_to(state, late_until, because(errc::delivery_timeout, words));
        return at_once;
    }

    void set_failed(std::uint64_t until, const failure& why) noexcept {
        failed_ = why;
        failed_until_ = until;
        chosen_.reset();
    }

    void fail_up_to(locked& state, std::uint64_t position, const failure& why) noexcept {
        state.waiting().withdraw(*this);
        set_failed(position, why);
        state.status().fail_transaction(why);
        state.request_poll();
    }

    time_point next_look(locked& state, time_point now) noexcept {
        using namespace std::chrono_literals;
        using duration = time_point::duration;
        const duration idle = now - last_moved_;
        if (may_sleep_ && idle >= 100ms && read_ == seen_) {
            ring_->fall_asleep();
            return ring_->head() == seen_ ? never : at_once;
        }
        const auto while_busy = std::clamp<duration>(
            std::max<duration>(state.topic_settings().shortest_linger() / 4, 4 * gap_), 100us, 1ms);
        return now + std::clamp<duration>(idle / 16, while_busy, 20ms);
    }

    memory_budget& memory_;
    buffer bytes_;
    const std::shared_ptr<writer_ring> ring_;
    const tick_clock clock_;
    const bool may_sleep_;

    std::uint64_t read_ = 0;
    std::uint64_t seen_ = 0;         // The head at the last look.
    std::uint64_t generation_;       // Of the records up to there,
    std::uint64_t next_generation_;  // and of those behind.
    ring_topic topic_;
    time_point last_moved_ = never;
    time_point::duration gap_{};  // Between the records that were moved then.
    int moved_ = 0;               // In this poll.

    // Of a first record that found no room.
    bool blocked_ = false;
    std::optional<std::int32_t> chosen_;  // Its partition, so that the partitioner is asked only once.

    failure failed_;
    std::uint64_t failed_until_ = 0;
};

}  // namespace kurier::detail
