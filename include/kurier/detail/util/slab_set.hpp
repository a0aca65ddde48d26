#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <kurier/detail/util/arena.hpp>
#include <kurier/detail/util/block_cache.hpp>
#include <kurier/detail/util/intrusive.hpp>
#include <kurier/detail/util/prefetch.hpp>

namespace kurier::detail {

/// Cuts small blocks from slabs, each for one size. It uses one slab up before the next, so blocks that were taken
/// together lie together and come back together, and then their slab can serve any size.
class slab_set {
public:
    static constexpr std::size_t largest_block = 896;  // Larger ones are whole units of the arena's.

    /// Null if `slabs` has none. That is a cache over an `arena`.
    std::byte* take(std::size_t size, block_cache& slabs) noexcept {
        slab_list& with_room = with_room_[size_class_of(size)];
        if (with_room.empty()) {
            std::byte* const bytes = slabs.take(slab_bytes);
            if (bytes == nullptr) return nullptr;
            with_room.push_back(*new (bytes) slab{.untouched = bytes + sizeof(slab)});
        }
        slab& first = with_room.front();
        std::byte* const data = first.spares != nullptr
                                    ? reinterpret_cast<std::byte*>(std::exchange(first.spares, first.spares->next))
                                    : std::exchange(first.untouched, first.untouched + size);
        ++first.used;
        if (first.spares != nullptr) prefetch_to_write(first.spares);
        if (first.spares == nullptr && first.untouched + size > start_of(data) + slab_bytes) first.hook.unlink();
        return data;
    }

    void give_back(std::byte* data, std::size_t size, block_cache& slabs) noexcept {
        slab& home = *std::launder(reinterpret_cast<slab*>(start_of(data)));
        --home.used;
        if (home.used == 0) {
            std::destroy_at(&home);
            slabs.give_back(start_of(data), slab_bytes);
            return;
        }
        home.spares = new (data) spare{home.spares};
        if (!home.hook.is_linked()) with_room_[size_class_of(size)].push_back(home);
    }

private:
    struct spare {
        spare* next;
    };

    struct alignas(cache_line_bytes) slab {
        unlinking_hook hook{};
        std::byte* untouched;
        spare* spares = nullptr;
        std::size_t used = 0;
    };

    using slab_list = unlinking_list<slab, &slab::hook>;

    static std::byte* start_of(std::byte* data) noexcept {
        return data - reinterpret_cast<std::uintptr_t>(data) % slab_bytes;
    }

    std::array<slab_list, size_class_of(largest_block) + 1> with_room_{};
};

}  // namespace kurier::detail
