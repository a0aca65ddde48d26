#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <string_view>
#include <thread>

#include <kurier/detail/buffer/callback.hpp>
#include <kurier/detail/util/prefetch.hpp>
#include <kurier/detail/util/same_text.hpp>
#include <kurier/detail/wire/id_set.hpp>
#include <kurier/detail/wire/record_format.hpp>
#include <kurier/detail/wire/topic_name.hpp>
#include <kurier/partitioner.hpp>

namespace kurier::detail {

/// The head of a record in a ring. Its callback, its topic and its payload follow.
struct ring_entry {
    const callback_type* type;  ///< Null, with no other member, if the next entry is at the start of the ring.
    std::uint64_t ticks;        ///< When it was sent.
    std::int64_t timestamp;     ///< -1 for that time.
    std::uint32_t payload_bytes;
    std::uint32_t place;  ///< From `place_of`.

    static constexpr std::uint32_t purged_bit = std::uint32_t{1} << 31;
    static constexpr int lacks_shift = 29;
    static constexpr std::uint32_t lacks_bits = std::uint32_t{key_id | value_id} << lacks_shift;
    static_assert(most_partitions < 1 << (lacks_shift - 8));

    /// `topic_bytes` is 0 for the topic of the entry before.
    static constexpr std::uint32_t place_of(std::int32_t partition, std::size_t topic_bytes, id_set lacks) noexcept {
        return std::uint32_t{lacks} << lacks_shift | static_cast<std::uint32_t>(partition + 1) << 8 |
               static_cast<std::uint32_t>(topic_bytes);
    }

    static constexpr std::size_t size_for(std::size_t bytes_behind) noexcept {
        return (sizeof(ring_entry) + bytes_behind + slot_alignment - 1) / slot_alignment * slot_alignment;
    }

    std::int32_t partition() const noexcept { return static_cast<std::int32_t>((place & ~lacks_bits) >> 8) - 1; }
    id_set lacks() const noexcept { return static_cast<id_set>((place & lacks_bits) >> lacks_shift); }
    std::size_t topic_bytes() const noexcept { return place & 0xFF; }

    /// The I/O side marks a record that is to fail when its turn comes, with a partition that no topic has.
    void mark_purged() noexcept { place |= purged_bit; }
    bool purged() const noexcept { return (place & purged_bit) != 0; }

    std::size_t size() const noexcept { return size_for(type->slot_bytes + topic_bytes() + payload_bytes); }
    std::byte* slot() noexcept { return reinterpret_cast<std::byte*>(this + 1); }
    std::string_view topic() noexcept { return as_text({slot() + type->slot_bytes, topic_bytes()}); }
    byte_span payload() noexcept { return {slot() + type->slot_bytes + topic_bytes(), payload_bytes}; }
};

/// The topic of a ring's last entry, as each of its two sides knows it.
class ring_topic {
public:
    std::string_view name() const noexcept { return {letters_.data(), size_}; }
    void set(std::string_view name) noexcept { size_ = name.copy(letters_.data(), letters_.size()); }

private:
    std::size_t size_ = 0;
    std::array<char, longest_topic_name> letters_{};
};

/// What a writer's thread and the I/O side share. Each cache line has one of them that writes to it in the normal way.
/// Positions count bytes for ever, the unused ones at the ring's end included.
class writer_ring {
public:
    /// `bytes` stay valid for as long as there is no refusal.
    writer_ring(std::span<std::byte> bytes, std::size_t largest_payload) noexcept
        : bytes_(bytes), largest_payload_(largest_payload), next_(bytes.data()), limit_(bytes.data() + bytes.size()) {}

    // For the writer.

    [[gnu::always_inline]] error_code refusal() noexcept {
        const errc gate = gate_.load(std::memory_order_acquire);
        return gate == errc{} ? error_code{} : refusal_for(gate);
    }

    /// It takes a fixed number of steps, whatever the other side does. What taking the callback throws passes through.
    template <class Record, class Source>
    [[gnu::always_inline]] error_code try_add(const Record& given, const Source& callback, std::uint64_t ticks) {
        // Either the I/O side sees `sending_` and waits for the record, or this sees its refusal.
        const sending_scope scope{sending_};
        if (const errc gate = gate_.load(); gate != errc{}) [[unlikely]]
            return refusal_for(gate);

        const basic_payload<decltype(given.value)> payload{given.key, given.value, given.headers};
        const std::size_t payload_bytes = payload.size();
        const bool same_topic = !given.topic.empty() && same_text(topic_.name(), given.topic);
        const std::size_t topic_bytes = same_topic ? 0 : given.topic.size();
        const std::size_t size = ring_entry::size_for(callback.slot_bytes() + topic_bytes + payload_bytes);
        const std::int32_t partition = given.partition.value_or(any_partition);
        const std::int64_t time = given.timestamp ? given.timestamp->time_since_epoch().count() : -1;

        if (!same_topic && !valid_topic_name(given.topic)) [[unlikely]]
            return refuse(errc::invalid_topic);
        if (partition < any_partition || partition >= most_partitions) [[unlikely]]
            return refuse(errc::unknown_partition);
        if (given.timestamp && time < 0) [[unlikely]]
            return refuse(errc::invalid_timestamp);
        if (payload_bytes > largest_payload_ || size > bytes_.size() / 2) [[unlikely]]
            return refuse(errc::record_too_large);
        if (size > static_cast<std::size_t>(limit_ - next_) && !find_room(size)) [[unlikely]]
            return counted(errc::buffer_full);

        std::byte* const at = next_;
        callback.construct(at + sizeof(ring_entry));
        new (at) ring_entry{&callback.type(), ticks, time, static_cast<std::uint32_t>(payload_bytes),
                            ring_entry::place_of(partition, topic_bytes, ids_lacked_by(given))};
        std::byte* const behind = at + sizeof(ring_entry) + callback.slot_bytes();
        if (!same_topic) [[unlikely]]
            change_topic(given.topic, behind);
        payload.store(behind + topic_bytes);

        next_ = at + size;
        written_ += size;
        head_.store(written_, std::memory_order_release);
        for (std::size_t line = 4; line < 7; ++line) prefetch_to_write(next_, line * cache_line_bytes);
        return {};
    }

    /// Follows a record. True once for each time that the I/O side has stopped looking.
    bool take_sleeper() noexcept { return asleep_.load() && asleep_.exchange(false); }

    void on_writer_gone() noexcept { writer_gone_.store(true, std::memory_order_release); }

    // For the I/O side.

    std::uint64_t head() const noexcept { return head_.load(std::memory_order_acquire); }
    void free_up_to(std::uint64_t position) noexcept { tail_.store(position, std::memory_order_release); }
    bool writer_gone() const noexcept { return writer_gone_.load(std::memory_order_acquire); }
    std::uint64_t refusals() const noexcept { return refusals_.load(std::memory_order_relaxed); }

    /// A refusal since the last call that no second try would mend, if any.
    errc take_refused_for_good() noexcept {
        return has_refused_for_good() ? refused_for_good_.exchange(errc{}) : errc{};
    }

    bool has_refused_for_good() const noexcept { return refused_for_good_.load(std::memory_order_acquire) != errc{}; }

    /// With an error, it waits for a record that is being added, as one waits for the holder of a lock.
    void set_refusal(error_code refusal) noexcept {
        errc gate{refusal.value()};
        if (refusal && refusal != gate) {
            if (!broker_error_) broker_error_ = refusal;  // Only a fatal error is not ours, and there is one of those.
            gate = see_broker_error;
        }
        gate_.store(gate);
        if (refusal) wait_for_writer();
    }

    /// If `head` stays the same across this, the writer's next record will `take_sleeper`.
    void fall_asleep() noexcept {
        asleep_.store(true);
        wait_for_writer();
    }

private:
    static constexpr errc see_broker_error{-1};

    class sending_scope {
    public:
        [[gnu::always_inline]] explicit sending_scope(std::atomic<bool>& flag) noexcept : flag_(flag) {
            flag.store(true);
        }
        sending_scope(const sending_scope&) = delete;
        sending_scope& operator=(const sending_scope&) = delete;
        [[gnu::always_inline]] ~sending_scope() { flag_.store(false, std::memory_order_release); }

    private:
        std::atomic<bool>& flag_;
    };

    [[gnu::noinline]] error_code counted(error_code refusal) noexcept {
        refusals_.store(refusals() + 1, std::memory_order_relaxed);
        return refusal;
    }

    [[gnu::noinline]] error_code refusal_for(errc gate) noexcept {
        return counted(gate == see_broker_error ? broker_error_ : gate);
    }

    [[gnu::noinline]] error_code refuse(errc why) noexcept {
        refused_for_good_.store(why, std::memory_order_release);
        return counted(why);
    }

    [[gnu::noinline]] void change_topic(std::string_view name, std::byte* copy) noexcept {
        std::memcpy(copy, name.data(), name.size());
        topic_.set(name);
    }

    // An entry is never split. It has at most half the ring, so it fits an empty one wherever that begins.
    [[gnu::noinline]] bool find_room(std::size_t size) noexcept {
        auto free = bytes_.size() - static_cast<std::size_t>(written_ - tail_.load(std::memory_order_acquire));
        auto to_end = static_cast<std::size_t>(bytes_.data() + bytes_.size() - next_);
        if (size > to_end) {
            if (to_end + size > free) return false;
            if (to_end > 0) new (next_) const callback_type* {nullptr};
            written_ += to_end;
            free -= to_end;
            next_ = bytes_.data();
            to_end = bytes_.size();
        }
        limit_ = next_ + std::min(free, to_end);
        return size <= free;
    }

    void wait_for_writer() const noexcept {
        while (sending_.load()) std::this_thread::yield();
    }

    // The writer's own.
    alignas(2 * cache_line_bytes) const std::span<std::byte> bytes_;
    const std::size_t largest_payload_;
    std::byte* next_;
    std::byte* limit_;  // Of the room that is known to be free there.
    std::uint64_t written_ = 0;
    std::atomic<bool> sending_{false};
    std::atomic<std::uint64_t> refusals_{0};
    ring_topic topic_;

    alignas(2 * cache_line_bytes) std::atomic<std::uint64_t> head_{0};
    alignas(2 * cache_line_bytes) std::atomic<std::uint64_t> tail_{0};

    // These seldom change.
    alignas(2 * cache_line_bytes) std::atomic<errc> gate_{};
    std::atomic<errc> refused_for_good_{};
    std::atomic<bool> asleep_{false};
    std::atomic<bool> writer_gone_{false};
    error_code broker_error_;
};

}  // namespace kurier::detail
