#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <kurier/detail/util/scratch.hpp>
#include <kurier/detail/wire/id_set.hpp>
#include <kurier/record.hpp>

namespace kurier::detail {
struct send_context_access;
}

namespace kurier {

/// Room for what interceptors and serializers make for one record. It belongs to the sending thread, and all that it
/// hands out lasts until the record is encoded. The first 512 bytes and 8 headers need no allocation; beyond them each
/// call may throw `std::bad_alloc`.
class send_context {
public:
    // NOLINTNEXTLINE(*-member-init,*-use-equals-default): zeroing the room would cost every record.
    send_context() noexcept {}
    send_context(const send_context&) = delete;
    send_context& operator=(const send_context&) = delete;

    /// Room with any content, and of no particular alignment.
    std::span<char> allocate(std::size_t size_bytes) { return {bytes_.allocate(size_bytes), size_bytes}; }

    std::string_view copy(std::string_view bytes) {
        char* const room = bytes_.allocate(bytes.size());
        return {room, bytes.copy(room, bytes.size())};
    }

    /// Adds a header behind the record's own, copying key and value. The caller's headers are not changed.
    template <class Key, class Value>
    void add_header(basic_record<Key, Value>& to, std::string_view key, bytes_view value) {
        to.headers = with_header(to.headers, key, value);
    }

    /// For a serializer: the topic of the record that it is given a part of.
    std::string_view topic() const noexcept { return topic_; }

    /// For a serializer: adds a header to that record, behind all that it has so far.
    void add_header(std::string_view key, bytes_view value) {
        serialized_headers_ = with_header(serialized_headers_, key, value);
    }

private:
    friend struct detail::send_context_access;

    std::span<const header> with_header(std::span<const header> list, std::string_view key, bytes_view value) {
        return headers_.extend(list, {copy(key), value ? bytes_view{copy(*value)} : value});
    }

    std::string_view topic_;
    std::span<const header> serialized_headers_;
    std::string_view prefix_;  // For the key or the value that has just been serialized.
    detail::id_set lacks_ = 0;
    detail::scratch<char, 512> bytes_;
    detail::scratch<header, 8> headers_;
};

}  // namespace kurier
