#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <kurier/detail/spool/bad_block_watch.hpp>
#include <kurier/detail/spool/log_space.hpp>
#include <kurier/detail/spool/wait_list.hpp>
#include <kurier/detail/util/wake_signal.hpp>

namespace kurier::detail {

/// Whom the spool's parts wake.
struct spool_signals {
    wake_signal disk;   ///< Those who poll the `log_writer`.
    wake_signal room;   ///< Appends that wait.
    wake_signal drain;  ///< The I/O side.
};

/// Decides when the ring is written to the log, and when that is synced. Writing and syncing are polled apart, by a
/// thread each, so that the ring goes on emptying during a sync. Any thread may call the rest.
class log_writer {
public:
    struct timing {
        std::chrono::microseconds linger;  ///< Until a sync, while the records could be sent after it.
        std::chrono::milliseconds sync_interval;
    };

    log_writer(append_ring& ring, segment_files& log, log_space& space, spool_signals& signals, timing delays,
               bool drops_oldest)
        : ring_(ring),
          log_(log),
          space_(space),
          signals_(signals),
          delays_(delays),
          drops_oldest_(drops_oldest),
          written_(ring.head()),
          synced_(written_) {}

    /// Returns when to poll again, unless `disk` is raised first.
    time_point poll_writes(time_point now) noexcept {
        const std::lock_guard writing{write_mutex_};
        const std::uint64_t quarter = ring_.size_bytes() / 4;
        const progress state = get();
        const time_point next = make_room(state.written, now);
        if (state.written - state.synced >= most_unsynced_bytes) return next;
        if (now < write_again_at_) return std::min(next, write_again_at_);

        const bool in_the_way =
            state.wanted > state.written + ring_.size_bytes() && ring_.head_position() > state.written;
        if (!in_the_way && !state.write_failed && ring_.wake_past(state.written + quarter)) return next;
        write_out(now);
        if (get().written - state.synced >= sync_bytes) signals_.disk.raise();
        return at_once;
    }

    /// The same.
    time_point poll_syncs(time_point now) noexcept {
        const progress state = get();
        if (ring_.wake_past(state.synced)) {
            unsynced_since_ = never;
            finish_waits();
            return never;
        }
        unsynced_since_ = std::min(unsynced_since_, now);
        const bool hurry = state.hurried || state.written - state.synced >= sync_bytes || lacks_space();
        time_point due = after(unsynced_since_, delays_.sync_interval);
        if (state.reader_waits) due = std::min(due, after(unsynced_since_, delays_.linger));
        due = std::max(hurry ? at_once : due, sync_again_at_);
        if (now < due) {
            finish_waits();
            return due;
        }
        unsynced_since_ = now;
        sync(now);
        return at_once;
    }

    /// For an append that has found no room. Returns why it is refused, or nothing if `room` will be raised.
    failure ask_for_room(std::size_t size_bytes) noexcept {
        const std::uint64_t until = ring_.head_position() + size_bytes;
        const log_space::status space = space_.get();
        std::unique_lock lock{mutex_};
        if (closed_) return {errc::closed};
        if (write_error_ || sync_error_) return write_error_ ? write_error_ : sync_error_;
        if (until > space.end && space.full && !(drops_oldest_ && space.could_drop())) return space.full;
        if (until <= wanted_until_) return {};
        wanted_until_ = until;
        lock.unlock();
        signals_.disk.raise();
        if (space.full) signals_.drain.raise();
        return {};
    }

    /// Whether appends have reached the end of all the room that there is, or are about to.
    bool lacks_space() const noexcept {
        const log_space::status space = space_.get();
        return space.full && std::max(get().wanted, ring_.head_position() + ring_.size_bytes() / 8) > space.end;
    }

    bool must_drop() const noexcept { return drops_oldest_ && space_.get().could_drop() && lacks_space(); }

    /// Has the records below that number synced now.
    void hurry(std::uint64_t number) noexcept {
        change([&] { hurried_until_ = std::max(hurried_until_, number); });
        signals_.disk.raise();
    }

    /// Whether the I/O side has read all that is synced, and could send more.
    void set_reader_waits(bool waits) noexcept {
        bool waited = false;
        change([&] { waited = std::exchange(reader_waits_, waits); });
        if (waits && !waited) signals_.disk.raise();
    }

    /// Refuses all later appends.
    void close() noexcept {
        change([this] { closed_ = true; });
        update_room();
    }

    log_mark synced() const {
        const std::lock_guard lock{mutex_};
        return synced_;
    }

    /// What keeps records from the disk, if anything does.
    failure trouble() const noexcept {
        const std::lock_guard lock{mutex_};
        return write_error_ ? write_error_ : sync_error_;
    }

    wait_list& sync_waits() noexcept { return waits_; }

private:
    // A start reads what was unsynced, and a sync takes as long as that is large.
    static constexpr std::uint64_t sync_bytes = std::uint64_t{16} << 20;
    static constexpr std::uint64_t most_unsynced_bytes = 4 * sync_bytes;
    static constexpr std::chrono::milliseconds retry_wait{100};

    struct progress {
        std::uint64_t written;
        std::uint64_t synced;
        std::uint64_t synced_number;
        std::uint64_t wanted;
        bool hurried;
        bool reader_waits;
        bool write_failed;
    };

    progress get() const noexcept {
        const std::lock_guard lock{mutex_};
        return {written_.position,
                synced_.position,
                synced_.number,
                wanted_until_,
                hurried_until_ > synced_.number,
                reader_waits_,
                static_cast<bool>(write_error_)};
    }

    template <class Edit>
    void change(Edit edit) {
        const std::lock_guard lock{mutex_};
        edit();
    }

    // Others may free room on a full disk, so that is tried again and again.
    time_point make_room(std::uint64_t written, time_point now) noexcept {
        const std::uint64_t goal = written + 2 * ring_.size_bytes();
        const log_space::status before = space_.get();
        if (before.end >= goal) return never;
        if (!before.full || now >= extend_again_at_) {
            space_.extend_to(goal);
            extend_again_at_ = now + retry_wait;
            update_room();
            if (lacks_space()) signals_.drain.raise();
        }
        const error_code why = space_.get().full.error;
        return why && why != errc::spool_full ? extend_again_at_ : never;
    }

    void update_room() noexcept {
        change([this] {
            const bool takes_any = !closed_ && !write_error_ && !sync_error_;
            ring_.set_room(takes_any ? std::min(written_.position + ring_.size_bytes(), space_.get().end) : 0);
        });
        signals_.room.raise();
    }

    // Under `write_mutex_`.
    void write_out(time_point now) noexcept {
        try {
            log_mark head = ring_.head();
            write_from_ring(get().written, head.position);
            change([&] {
                written_ = std::move(head);
                write_error_ = {};
            });
        } catch (...) {
            change([this] { write_error_ = current_failure(); });
            write_again_at_ = now + retry_wait;
            signals_.drain.raise();
        }
        update_room();
    }

    void write_from_ring(std::uint64_t position, std::uint64_t end) {
        while (position < end) {
            const byte_span piece = ring_.piece(position, end);
            log_.write(position, piece);
            position += piece.size();
        }
    }

    void sync(time_point now) noexcept {
        {
            const std::lock_guard writing{write_mutex_};
            write_out(now);
        }
        try {
            log_mark goal;
            change([&] { goal = written_; });
            const std::uint64_t begin = get().synced;
            if (must_rewrite_) rewrite(begin, goal.position, now);
            log_.sync(begin, goal.position);
            must_rewrite_ = false;
            change([&] {
                synced_ = std::move(goal);
                sync_error_ = {};
            });
        } catch (...) {
            must_rewrite_ = true;
            change([this] { sync_error_ = current_failure(); });
        }
        update_room();
        finish_waits();
        if (const failure why = trouble()) {
            sync_again_at_ = now + retry_wait;
            waits_.fail_all(why);
        }
        signals_.disk.raise();
        signals_.drain.raise();
    }

    // After a sync that failed, the system takes the bytes for written, though it may have them only in memory. The
    // ring has taken no append since.
    void rewrite(std::uint64_t begin, std::uint64_t end, time_point now) {
        const std::uint64_t head = ring_.head_position();
        const std::uint64_t in_ring = std::clamp(head - std::min<std::uint64_t>(head, ring_.size_bytes()), begin, end);
        try {
            write_back(begin, in_ring, bad_blocks_.given_up(now));
        } catch (const spool_error& error) {
            if (error.bad_block) bad_blocks_.on_failure(now);
            throw;
        }
        write_from_ring(in_ring, end);
    }

    void write_back(std::uint64_t position, std::uint64_t end, bool skips_bad_blocks) {
        std::vector<std::byte> bytes(std::min<std::uint64_t>(end - position, std::uint64_t{1} << 20));
        while (position < end) {
            const std::span<std::byte> part =
                std::span{bytes}.first(std::min<std::uint64_t>(bytes.size(), end - position));
            log_.read_back(position, part, skips_bad_blocks);
            log_.write(position, part);
            position += part.size();
        }
    }

    void finish_waits() noexcept {
        const std::uint64_t number = get().synced_number;
        waits_.finish([number](const spool_wait& each) { return each.target <= number; }, [] { return failure{}; });
    }

    append_ring& ring_;
    segment_files& log_;
    log_space& space_;
    spool_signals& signals_;
    const timing delays_;
    const bool drops_oldest_;
    wait_list waits_;

    mutable std::mutex mutex_;
    log_mark written_;
    log_mark synced_;
    failure write_error_;
    failure sync_error_;
    std::uint64_t wanted_until_ = 0;   // A position.
    std::uint64_t hurried_until_ = 0;  // A number.
    bool reader_waits_ = false;
    bool closed_ = false;

    std::mutex write_mutex_;
    time_point write_again_at_ = at_once;
    time_point extend_again_at_ = at_once;

    // Of the thread that syncs.
    time_point unsynced_since_ = never;
    time_point sync_again_at_ = at_once;
    bool must_rewrite_ = false;
    bad_block_watch bad_blocks_;
};

}  // namespace kurier::detail
