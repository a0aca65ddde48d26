#pragma once

#include <algorithm>
#include <bit>
#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/batch_store.hpp>
#include <kurier/detail/buffer/incoming_record.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/detail/util/prefetch.hpp>

namespace kurier::detail {

/// Empty batches that the I/O side makes ahead, for partitions whose batches leave while they are small.
///
/// To open a batch in the ordinary way touches some twenty cache lines that the I/O side wrote last. With no linger, or
/// with many partitions, most records would pay for that. So a send only writes its record to a blank, and makes that
/// the partition's open batch. The next `locked` does the rest before anything else, and so none sees a batch that is
/// half started. That cannot fail, since all the memory for it is there.
class blank_batches {
public:
    blank_batches() = default;
    blank_batches(const blank_batches&) = delete;
    blank_batches& operator=(const blank_batches&) = delete;
    ~blank_batches() { BOOST_ASSERT(all_.empty()); }

    /// For a send under the `append_lock`. Returns false, with nothing changed, if it must go the ordinary way.
    bool try_start(topic_state& topic, const incoming_record& record, time_point now) noexcept {
        constexpr std::size_t sticky_bytes = std::size_t{16} << 10;
        const bool sticks = record.partition == any_partition;
        const std::int32_t index = sticks ? topic.sticky : record.partition;
        if (!record.partitioned || record.thrown || record.owner != nullptr || record.timestamp < 0 ||
            record.lacks != 0 || static_cast<std::uint32_t>(index) >= topic.direct_count)
            return false;
        batch_head*& open = topic.open[static_cast<std::size_t>(index) + 1];
        if (open != &topic.may_start || (sticks && topic.sticky_bytes >= std::min(topic.batch_limit, sticky_bytes)))
            return false;
        if (started_ == usable_) {
            ran_out_ = started_ == made_;
            return false;
        }

        batch& blank = *all_[started_].made;
        blank.limit = blank.end + std::min(block_bytes_, topic.batch_limit);
        blank.first_timestamp = blank.max_timestamp = record.timestamp;
        bool appended = false;
        invoke_noexcept(
            [&] { appended = blank.try_append(record, record.payload_bytes, record.timestamp, record.callback); });
        if (!appended) return false;
        starts_[started_] = {&topic.partitions[static_cast<std::size_t>(index)], now};
        open = &blank;
        if (sticks) topic.sticky_bytes += record.payload_bytes;
        ++started_;
        prefetch_next();
        return true;
    }

    /// What a `locked` begins with,
    void take_in_started(batch_store& batches) noexcept {
        if (taken_in_ != started_) take_in(batches);
    }

    /// and ends with.
    void set_usable(bool usable) noexcept { usable_ = usable ? made_ : started_; }

    /// Makes more if they run low. Each time that they have run out, it keeps twice as many.
    void refill(memory_budget& memory, std::size_t usual_bytes) noexcept {
        if (!ran_out_ && 2 * left() >= wanted_) return;
        const std::size_t block =
            std::bit_ceil(std::clamp(usual_bytes * 3 / 2, smallest_block, batch_store::small_bytes));
        const std::size_t wanted = ran_out_ ? std::max<std::size_t>(2 * wanted_, 64) : wanted_;
        if (block > block_bytes_ || 4 * block <= block_bytes_) {
            give_back();
            block_bytes_ = block;
        }
        wanted_ = std::min({wanted, most, memory.budget_bytes() / 16 / bytes_of_one()});
        ran_out_ = false;
        forget_started();
        if (!invoke_noexcept([this] { make_room(); })) return;
        while (all_.size() < wanted_ && memory.can_spare(bytes_of_one()) && make_one(memory)) ++made_;
    }

    /// Returns their memory to the pool. False if there were none.
    bool give_back() noexcept {
        forget_started();
        for (const blank_batch& each : all_) batch_store::destroy(*each.made);
        all_.clear();
        wanted_ = 0;
        return std::exchange(made_, 0) > 0;
    }

    std::size_t held_bytes() const noexcept { return left() * bytes_of_one(); }

private:
    // Sends only read the one and only write the other, so neither makes them wait for the I/O side's cache.
    struct blank_batch {
        batch* made;
        const std::byte* data;
    };
    struct start {
        const std::unique_ptr<partition_state>* partition;
        time_point when;
    };

    static constexpr std::size_t smallest_block = 256;
    static constexpr std::size_t most = 4096;

    std::size_t left() const noexcept { return made_ - std::size_t{started_}; }
    std::size_t bytes_of_one() const noexcept { return batch_store::bytes_to_start(0) + block_bytes_; }

    void make_room() {
        all_.reserve(wanted_);
        starts_.resize(std::max(starts_.size(), wanted_));
    }

    bool make_one(memory_budget& memory) noexcept {
        buffer self = memory.acquire(batch_store::bytes_to_start(0));
        buffer data = memory.acquire(block_bytes_);
        if (!self || !data) return false;
        batch& made = batch_store::make(std::move(self), 0, std::move(data), nullptr);
        all_.push_back({&made, made.end});
        return true;
    }

    void forget_started() noexcept {
        BOOST_ASSERT(taken_in_ == started_);
        all_.erase(all_.begin(), all_.begin() + started_);
        made_ = static_cast<std::uint16_t>(all_.size());
        taken_in_ = started_ = usable_ = 0;
    }

    void prefetch_next() const noexcept {
        if (started_ == usable_) return;
        const blank_batch& next = all_[started_];
        prefetch_all_to_write(place_at(next.made, -callback_list::least_bytes),
                              callback_list::least_bytes + sizeof(batch_head));
        prefetch_all_to_write(next.data, 3 * cache_line_bytes);
        prefetch_to_read(&next, cache_line_bytes);
    }

    [[gnu::noinline]] void take_in(batch_store& batches) noexcept {
        constexpr std::size_t per_step = 16;
        while (taken_in_ != started_) {
            const std::size_t end = std::min<std::size_t>(started_, taken_in_ + per_step);
            for (std::size_t i = taken_in_; i < end; ++i) {
                prefetch_all_to_write(all_[i].made, sizeof(batch));
                all_[i].made->prefetch_callbacks();
            }
            for (std::size_t i = taken_in_; i < end; ++i)
                prefetch_all_to_write(starts_[i].partition->get(), sizeof(partition_state));
            for (; taken_in_ < end; ++taken_in_) {
                batch& started = *all_[taken_in_].made;
                started.partition = starts_[taken_in_].partition->get();
                started.created = starts_[taken_in_].when;
                batches.take_in(started);
            }
        }
    }

    // Places in `all_`. These share the lock's cache line.
    std::uint16_t taken_in_ = 0;
    std::uint16_t started_ = 0;
    std::uint16_t usable_ = 0;
    bool ran_out_ = false;

    std::vector<blank_batch> all_;
    std::vector<start> starts_;
    std::size_t block_bytes_ = 0;
    std::size_t wanted_ = 0;
    std::uint16_t made_ = 0;
};

}  // namespace kurier::detail
