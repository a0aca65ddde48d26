#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <kurier/detail/util/scratch.hpp>
#include <kurier/record.hpp>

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
        const header added{copy(key), value ? bytes_view{copy(*value)} : value};
        to.headers = headers_.extend(to.headers, added);
    }

private:
    detail::scratch<char, 512> bytes_;
    detail::scratch<header, 8> headers_;
};

}  // namespace kurier
