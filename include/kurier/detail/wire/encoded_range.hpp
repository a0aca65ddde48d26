#pragma once

#include <cstddef>
#include <iterator>

#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

/// A forward range of `count` items that stay encoded until they are visited, so it takes no memory per item.
/// `Decoder` turns the next bytes of a `byte_reader` into its `value_type`.
template <class Decoder>
class encoded_range {
public:
    class iterator {
    public:
        using value_type = typename Decoder::value_type;
        using difference_type = std::ptrdiff_t;
        using reference = value_type;
        using iterator_category = std::input_iterator_tag;
        using iterator_concept = std::forward_iterator_tag;

        iterator() = default;

        iterator(byte_span bytes, std::size_t count, Decoder decode) noexcept
            : in_(bytes), left_(count), decode_(decode) {
            load();
        }

        value_type operator*() const noexcept { return item_; }
        const value_type* operator->() const noexcept { return &item_; }

        iterator& operator++() noexcept {
            --left_;
            load();
            return *this;
        }

        iterator operator++(int) noexcept {
            iterator before = *this;
            ++*this;
            return before;
        }

        friend bool operator==(const iterator& a, const iterator& b) noexcept { return a.left_ == b.left_; }

    private:
        void load() noexcept {
            if (left_ > 0) item_ = decode_(in_);
        }

        byte_reader in_{byte_span{}};
        std::size_t left_ = 0;
        Decoder decode_{};
        value_type item_{};
    };

    encoded_range() = default;

    encoded_range(byte_span bytes, std::size_t count, Decoder decode = {}) noexcept
        : bytes_(bytes), count_(count), decode_(decode) {}

    iterator begin() const noexcept { return {bytes_, count_, decode_}; }
    iterator end() const noexcept { return {}; }
    std::size_t size() const noexcept { return count_; }
    bool empty() const noexcept { return count_ == 0; }

private:
    byte_span bytes_;
    std::size_t count_ = 0;
    Decoder decode_{};
};

}  // namespace kurier::detail
