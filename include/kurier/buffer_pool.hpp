#pragma once

#include <bit>
#include <boost/assert.hpp>
#include <boost/intrusive/list.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <kurier/detail/util/slab_set.hpp>

namespace kurier::detail {
class memory_budget;
}

namespace kurier {

/// One byte budget over an allocator. Blocks that come back are kept for reuse, until a block of another size needs
/// their room. One thread at a time may use it; it must outlive its blocks.
///
/// An allocator of your own is never asked for more than the budget. The default one stands for the heap, from which
/// the pool takes large regions to cut its blocks from.
class buffer_pool {
public:
    /// A block, aligned for any scalar, that goes back to its pool when destroyed.
    class buffer {
    public:
        buffer() noexcept = default;
        buffer(buffer&& other) noexcept { swap(other); }
        buffer& operator=(buffer&& other) noexcept {
            buffer{std::move(other)}.swap(*this);
            return *this;
        }
        ~buffer() {
            if (data_ != nullptr) pool_->recycle(data_, size_);
        }

        std::byte* data() const noexcept { return data_; }
        std::size_t size() const noexcept { return size_; }
        explicit operator bool() const noexcept { return data_ != nullptr; }

    private:
        friend class buffer_pool;

        buffer(buffer_pool* pool, std::byte* data, std::size_t size) noexcept : pool_(pool), data_(data), size_(size) {}

        void swap(buffer& other) noexcept {
            std::swap(pool_, other.pool_);
            std::swap(data_, other.data_);
            std::swap(size_, other.size_);
        }

        buffer_pool* pool_ = nullptr;
        std::byte* data_ = nullptr;
        std::size_t size_ = 0;
    };

    /// Someone in line for memory. Destroying a waiter takes it out of the line.
    class waiter : public boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
    public:
        enum class turn : std::uint8_t {
            done,     ///< It leaves the line.
            again,    ///< It got some of what it wants, and goes to the back.
            starved,  ///< It needs more memory, and nobody behind it gets any first.
            pass,     ///< It waits for something else, keeps its place, and holds up nobody.
        };

        /// Tries to acquire what it waits for.
        virtual turn take_turn() = 0;

    protected:
        ~waiter() = default;
    };

    template <class Allocator = std::allocator<std::byte>>
    explicit buffer_pool(std::size_t budget_bytes, const Allocator& allocator = {})
        : budget_(budget_bytes),
          largest_in_slab_(is_heap<Allocator> ? detail::slab_set::largest_block : 0),
          blocks_(source_for(allocator, budget_bytes), is_heap<Allocator> ? 0 : budget_bytes) {}

    buffer_pool(const buffer_pool&) = delete;
    buffer_pool& operator=(const buffer_pool&) = delete;
    ~buffer_pool() { BOOST_ASSERT_MSG(used_ == 0, "a block outlives its pool"); }

    /// What a request really takes: sizes are rounded up, by under a quarter, so that blocks can be reused.
    static constexpr std::size_t block_size(std::size_t size_bytes) noexcept {
        if (size_bytes <= smallest) return smallest;
        const std::size_t step = std::bit_floor(size_bytes - 1) / 4;
        return (size_bytes + step - 1) & ~(step - 1);
    }

    std::size_t budget_bytes() const noexcept { return budget_; }
    std::size_t used_bytes() const noexcept { return used_; }
    std::size_t free_bytes() const noexcept { return budget_ - used_; }

    /// Whether a waiter is ahead of any newcomer.
    bool starved() const noexcept { return starved_ && !line_.empty(); }

    /// Empty if the budget has no room, a waiter comes first, or the allocator throws.
    buffer try_acquire(std::size_t size_bytes) noexcept {
        return starved() ? buffer{} : acquire_out_of_turn(size_bytes);
    }

    /// The same, ahead of all waiters: for work that must go on so that memory comes back.
    buffer acquire_out_of_turn(std::size_t size_bytes) noexcept {
        if (size_bytes > free_bytes() || block_size(size_bytes) > free_bytes()) return {};
        const std::size_t size = block_size(size_bytes);
        std::byte* const data = size <= largest_in_slab_ ? slabs_.take(size, blocks_) : blocks_.take(size);
        if (data == nullptr) return {};
        used_ += size;
        return {this, data, size};
    }

    /// Puts a waiter at the end of the line, unless it is in line. With `starving`, newcomers get nothing before it.
    void enlist(waiter& who, bool starving = true) noexcept {
        if (!who.is_linked()) line_.push_back(who);
        starved_ = starved() || starving;
    }

    /// Gives the waiters their turns, in order. Call it after blocks have come back.
    void serve_waiters() {
        starved_ = false;
        for (auto next = line_.begin(); next != line_.end();) {
            waiter& current = *next;
            const waiter::turn result = current.take_turn();
            starved_ = result == waiter::turn::starved;
            if (starved_) return;
            next = result == waiter::turn::pass ? std::next(next) : line_.erase(next);
            if (result != waiter::turn::again) continue;
            line_.push_back(current);
            if (next == line_.end()) next = line_.iterator_to(current);
        }
    }

private:
    friend class detail::memory_budget;  // It also counts bytes that lie elsewhere.

    static constexpr std::size_t smallest = 64;

    template <class Allocator>
    static constexpr bool is_heap = std::same_as<Allocator, std::allocator<typename Allocator::value_type>>;

    template <class Allocator>
    static std::unique_ptr<detail::block_source> source_for(const Allocator& allocator, std::size_t budget_bytes) {
        if constexpr (is_heap<Allocator>) {
            return std::make_unique<detail::arena>(budget_bytes);
        } else {
            return std::make_unique<detail::allocator_source<Allocator>>(allocator);
        }
    }

    void recycle(std::byte* data, std::size_t size) noexcept {
        used_ -= size;
        if (size <= largest_in_slab_) {
            slabs_.give_back(data, size, blocks_);
        } else {
            blocks_.give_back(data, size);
        }
    }

    const std::size_t budget_;
    const std::size_t largest_in_slab_;
    std::size_t used_ = 0;
    detail::block_cache blocks_;
    detail::slab_set slabs_;
    boost::intrusive::list<waiter, boost::intrusive::constant_time_size<false>> line_;
    bool starved_ = false;
};

}  // namespace kurier
