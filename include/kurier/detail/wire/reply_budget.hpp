#pragma once

// What decoding one message may cost. A few bytes on the wire can announce a list of large items.

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace kurier::detail {

/// A type with `static constexpr list_limit limit` is refused in a longer list.
struct list_limit {
    std::size_t items;
    std::string_view problem;
};

inline constexpr list_limit broker_limit{5'000, "more than 5,000 brokers"};
inline constexpr list_limit partition_limit{200'000, "more than 200,000 partitions in a topic"};

/// Grants the memory for the strings and vectors of one message.
class reply_budget {
public:
    explicit reply_budget(std::size_t message_bytes) noexcept
        : at_ceiling_(message_bytes >= (ceiling_bytes - base_bytes) / multiple),
          left_bytes_(at_ceiling_ ? ceiling_bytes : base_bytes + message_bytes * multiple) {}

    /// Gives `items` the capacity for `count`. False, with nothing allocated, if that is over the budget.
    template <class Container>
    bool make_room(Container& items, std::size_t count) {
        const std::size_t held_inline = Container{}.capacity();
        if (count <= held_inline && items.capacity() == held_inline) return true;

        constexpr std::size_t item_bytes = sizeof(typename Container::value_type);
        if (count > ceiling_bytes / item_bytes || !take(left_bytes_, on_heap(count * item_bytes))) return false;
        const bool reusable = count <= items.capacity() && take(spare_bytes_, (items.capacity() - count) * item_bytes);
        if (!reusable) replace(items, count);
        return true;
    }

    /// The limit that `make_room` refuses to pass.
    std::string_view problem() const noexcept {
        return at_ceiling_ ? "more than 128 MiB in memory" : "more than 10 times its size in memory";
    }

private:
    // The densest honest reply, a list of unknown topics with short names, takes 8 times its size.
    static constexpr std::size_t multiple = 10;
    static constexpr std::size_t base_bytes = std::size_t{64} << 10;
    static constexpr std::size_t ceiling_bytes = std::size_t{128} << 20;

    // With what an allocator adds, which is most of the cost of a list of replicas.
    static constexpr std::size_t on_heap(std::size_t bytes) noexcept { return std::max<std::size_t>(bytes + 16, 32); }

    static bool take(std::size_t& from, std::size_t bytes) noexcept {
        if (bytes > from) return false;
        from -= bytes;
        return true;
    }

    // Out of line, as it is rare where speed matters: Produce replies are read into the one before.
    template <class Container>
    [[gnu::noinline]] static void replace(Container& items, std::size_t count) {
        Container{}.swap(items);
        items.reserve(count);
    }

    bool at_ceiling_;
    std::size_t left_bytes_;
    // A message that is reused keeps this much of what earlier ones needed, so that their costs do not add up.
    std::size_t spare_bytes_ = std::size_t{4} << 20;
};

}  // namespace kurier::detail
