#pragma once

#include <algorithm>
#include <bit>
#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <kurier/buffer_pool.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/buffer/broker_queues.hpp>

namespace kurier::detail {

/// What keeps a record out of the buffer for now.
enum class obstacle : std::uint8_t {
    none,
    memory,
    broker_share,
    topic_share,  ///< Of the topics without metadata, or of the partitions that are failing.
    topic_count,  ///< Of the topics without metadata.
    others,       ///< Earlier records wait.
};

/// buffer.memory: who holds how much of it, and every rule about who may have more.
class memory_budget {
public:
    memory_budget(const config& settings, const topic_settings_table& by_topic, buffer_pool& pool, topic_table& topics,
                  const broker_queues& brokers) noexcept
        : pool_(pool),
          topics_(topics),
          brokers_(brokers),
          compresses_(by_topic.any_compressed()),
          reserve_bytes_(std::min(settings.buffer_memory_bytes / 4,
                                  (compresses_ ? 4 : 2) * by_topic.largest_batch_limit() + 4096)) {}

    memory_budget(const memory_budget&) = delete;
    memory_budget& operator=(const memory_budget&) = delete;

    ~memory_budget() { BOOST_ASSERT(staged_bytes_ == 0 && staging_topics_ == 0); }

    std::size_t budget_bytes() const noexcept { return pool_.budget_bytes(); }
    std::size_t used_bytes() const noexcept { return pool_.used_bytes(); }

    /// Empty if the budget or the allocator has no such block. The rules below say who may ask.
    buffer acquire(std::size_t size_bytes) noexcept { return pool_.acquire_out_of_turn(size_bytes); }

    /// A block that no batch gets back, for a writer. Empty if it would take from the reserve.
    buffer acquire_ring(std::size_t size_bytes) noexcept {
        return size_bytes + reserve_bytes_ <= pool_.free_bytes() ? acquire(size_bytes) : buffer{};
    }

    void enlist(buffer_pool::waiter& for_ring) noexcept { pool_.enlist(for_ring); }
    void add_ring(std::size_t size_bytes) noexcept { ring_bytes_ += size_bytes; }
    void remove_ring(std::size_t size_bytes) noexcept { ring_bytes_ -= size_bytes; }
    std::size_t ring_bytes() const noexcept { return ring_bytes_; }

    /// Counts a value that stays with its sender, as if it had been acquired.
    void add_shared(batch& holder, std::size_t size_bytes) noexcept {
        BOOST_ASSERT(size_bytes <= pool_.free_bytes());
        pool_.used_ += size_bytes;
        holder.shared_bytes += size_bytes;
    }

    void remove_shared(batch& holder) noexcept { pool_.used_ -= std::exchange(holder.shared_bytes, 0); }

    /// Whether so much could be set aside, and nobody would miss it.
    bool can_spare(std::size_t size_bytes) const noexcept {
        return !wanted() && size_bytes + reserve_bytes_ + budget_bytes() / 8 <= pool_.free_bytes();
    }

    /// Whether a send could have so much if the buffer were empty.
    bool could_ever_hold(std::size_t size_bytes) const noexcept {
        return size_bytes <= budget_bytes() - reserve_bytes_ - ring_bytes_;
    }

    /// What stands in the way of a send that wants so many more bytes for a partition. Each share is a multiple of
    /// what would still be free, so however many brokers and topics are failing, some of the buffer is left for the
    /// rest.
    obstacle obstacle_to(const partition_state& partition, std::size_t size_bytes) const noexcept {
        const std::size_t free = pool_.free_bytes() - std::min(pool_.free_bytes(), reserve_bytes_);
        const std::size_t left = free - std::min(free, size_bytes);
        const obstacle share = partition.leader == nullptr ? staging_obstacle(partition, size_bytes, left)
                                                           : broker_obstacle(partition, size_bytes, left);
        if (share != obstacle::none) return share;
        return size_bytes > free || pool_.starved() ? obstacle::memory : obstacle::none;
    }

    /// Staged records may use the reserve, or a buffer full of them could not move. They leave room to compress, and
    /// to split the batch that they join, should a broker refuse it.
    obstacle obstacle_to_unstaging(const partition_state& partition, std::size_t size_bytes) const noexcept {
        const std::size_t to_compress = compresses_ ? reserve_bytes_ / 2 : 0;
        const std::size_t to_split = partition.queue.empty() ? 0 : 3 * (partition.held_bytes + size_bytes);
        const std::size_t kept = std::max(to_compress, std::min(to_split, reserve_bytes_));
        return size_bytes + kept > pool_.free_bytes() ? obstacle::memory : obstacle::none;
    }

    /// A dead letter takes the place of a record whose memory comes back in a moment. So no share holds it up, and it
    /// may borrow half of the reserve.
    obstacle obstacle_to_dead_letter(const partition_state& partition, std::size_t size_bytes) const noexcept {
        if (obstacle_to(partition, size_bytes) == obstacle::topic_count) return obstacle::topic_count;
        return size_bytes + reserve_bytes_ / 2 > pool_.free_bytes() ? obstacle::memory : obstacle::none;
    }

    /// A block with room to grow, which saves copying, while memory is plentiful; else `least`. Fewer sizes mean more
    /// reuse.
    std::size_t roomy_block(const partition_state& partition, std::size_t least, std::size_t wanted) const noexcept {
        constexpr std::size_t smallest = 256;
        const std::size_t block =
            buffer_pool::block_size(std::min(std::bit_ceil(std::max(wanted, smallest)), partition.topic->batch_limit));
        const bool plentiful =
            block <= pool_.free_bytes() / 8 && obstacle_to(partition, 2 * block + 1024) == obstacle::none;
        return plentiful ? std::max(block, least) : least;
    }

    /// The block that a new batch would like: as large as the partition's last was, unless the buffer is half full.
    std::size_t first_block(const partition_state& partition, std::size_t least) const noexcept {
        const bool half_empty = pool_.used_bytes() < pool_.free_bytes();
        return std::max(backlog_block(partition), roomy_block(partition, least, half_empty ? partition.size_hint : 0));
    }

    /// Behind a large batch that still waits, the next is likely to fill, so it waits for a block of full size. Growing
    /// into the last scraps of the buffer would copy it many times, and have the pool trade blocks with the heap.
    static std::size_t backlog_block(const partition_state& partition) noexcept {
        const std::size_t limit = partition.topic->batch_limit;
        const bool backlog = !partition.queue.empty() && partition.size_hint > limit / 2;
        return backlog ? buffer_pool::block_size(limit) : 0;
    }

    /// Counts a batch's blocks as its partition's, its topic's and its broker's.
    void charge(batch& holder) noexcept {
        charge(holder, holder.self.size() + holder.data.size() + holder.callbacks->bytes() + holder.shared_bytes);
    }

    void charge(batch& holder, std::size_t size_bytes) noexcept {
        partition_state& partition = *holder.partition;
        BOOST_ASSERT(partition.held_bytes >= holder.charged_bytes &&
                     partition.topic->held_bytes >= partition.held_bytes);
        const std::size_t change = size_bytes - holder.charged_bytes;  // Modulo, if it is less.
        const bool was_empty = partition.held_bytes == 0;
        holder.charged_bytes = size_bytes;
        partition.held_bytes += change;
        partition.topic->held_bytes += change;
        if (partition.failing) failing_bytes_ += change;
        if (partition.leader != nullptr) {
            partition.leader->held_bytes += change;
            return;
        }
        staged_bytes_ += change;
        if (was_empty == (partition.held_bytes == 0)) return;
        staging_topics_ = was_empty ? staging_topics_ + 1 : staging_topics_ - 1;
        topics_.review(*partition.topic);
    }

    /// A partition is failing while its leader answers, but with errors.
    void set_failing(partition_state& partition, bool failing) noexcept {
        if (partition.failing == failing) return;
        BOOST_ASSERT(failing || failing_bytes_ >= partition.held_bytes);
        partition.failing = failing;
        failing_bytes_ = failing ? failing_bytes_ + partition.held_bytes : failing_bytes_ - partition.held_bytes;
    }

    /// Whether a send, a staged record or a ring waits for room, so that whoever frees some must request a poll.
    bool wanted() const noexcept { return wanted_ || pool_.starved(); }
    void set_wanted(bool wanted) noexcept { wanted_ = wanted; }

private:
    // A topic's first record may go further, so that topics that do not exist keep out none that does.
    obstacle staging_obstacle(const partition_state& staging, std::size_t size_bytes, std::size_t left) const noexcept {
        const bool first = staging.held_bytes == 0;
        if (first && staging_topics_ >= topic_table::most_staging) return obstacle::topic_count;
        if (staged_bytes_ > 0 && staged_bytes_ + size_bytes > (first ? 7 : 3) * left) return obstacle::topic_share;
        return obstacle::none;
    }

    obstacle broker_obstacle(const partition_state& partition, std::size_t size_bytes,
                             std::size_t left) const noexcept {
        const std::size_t failing_share = topics_.size() > 1 ? left / 2 : 3 * left;
        if (partition.failing && partition.held_bytes > 0 && failing_bytes_ + size_bytes > failing_share)
            return obstacle::topic_share;
        const broker_queue& broker = *partition.leader;
        if (broker.claimant != nullptr && broker.claimant != &partition) return obstacle::broker_share;
        const bool has_rivals = brokers_.count() > 1 || broker.leaderless;
        if (has_rivals && broker.held_bytes > 0 && broker.held_bytes + size_bytes > left) return obstacle::broker_share;
        return obstacle::none;
    }

    buffer_pool& pool_;
    topic_table& topics_;
    const broker_queues& brokers_;
    const bool compresses_;
    const std::size_t reserve_bytes_;  // Kept from sends, so that a full buffer can still compress and split.
    bool wanted_ = false;
    std::size_t staged_bytes_ = 0;
    std::size_t staging_topics_ = 0;
    std::size_t failing_bytes_ = 0;
    std::size_t ring_bytes_ = 0;
};

}  // namespace kurier::detail
