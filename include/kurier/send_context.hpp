#pragma once

#include <algorithm>
#include <array>
#include <boost/container/small_vector.hpp>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include <kurier/record.hpp>

namespace kurier {

/// Room for what interceptors and serializers make for one record. It lasts until the record is encoded. The first
/// 512 bytes and 8 headers need no allocation.
class send_context {
public:
    // NOLINTNEXTLINE(*-member-init,*-use-equals-default): zeroing the room would cost every record.
    send_context() noexcept {}
    send_context(const send_context&) = delete;
    send_context& operator=(const send_context&) = delete;

    std::span<char> allocate(std::size_t size_bytes) {
        if (size_bytes > near_.size() - used_) return far_.emplace_back(size_bytes);
        used_ += size_bytes;
        return std::span{near_}.subspan(used_ - size_bytes, size_bytes);
    }

    std::string_view copy(std::string_view bytes) {
        const std::span<char> room = allocate(bytes.size());
        std::ranges::copy(bytes, room.begin());
        return {room.data(), room.size()};
    }

    /// Adds a header behind the record's own, copying key and value.
    template <class Key, class Value>
    void add_header(basic_record<Key, Value>& to, std::string_view key, bytes_view value) {
        const header added{copy(key), value ? bytes_view{copy(*value)} : value};
        if (to.headers.data() != headers_.data() || to.headers.size() != headers_.size()) {
            headers_ = header_list(to.headers.begin(), to.headers.end());
        }
        headers_.push_back(added);
        to.headers = {headers_.data(), headers_.size()};
    }

private:
    using header_list = boost::container::small_vector<header, 8>;

    std::array<char, 512> near_;
    std::size_t used_ = 0;
    std::vector<std::vector<char>> far_;
    header_list headers_;
};

}  // namespace kurier
