#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include <kurier/detail/wire/record_format.hpp>
#include <kurier/record_view.hpp>

namespace kurier::detail {

/// Reads all of a payload up to its first header, and leaves `in` there.
inline record_view read_payload(byte_reader& in) noexcept {
    record_view view{.key = read_field(in), .value = read_field(in)};
    const auto count = static_cast<std::uint64_t>(in.signed_varint());
    if (count > in.rest().size()) in.fail();
    if (in.ok()) view.headers = {in.rest(), static_cast<std::size_t>(count)};
    return view;
}

inline bool is_valid_payload(byte_span payload) noexcept {
    byte_reader in{payload};
    for (std::size_t left = read_payload(in).headers.size(); left > 0 && in.ok(); --left) header_decoder{}(in);
    return in.ok() && in.rest().empty();
}

struct record_decoder {
    using value_type = record_view;

    std::int64_t first_timestamp = 0;

    record_view operator()(byte_reader& in) const noexcept {
        const stored_record stored = read_record(in);
        byte_reader payload{stored.payload};
        record_view view = read_payload(payload);
        // The sum wraps, as it does in Java.
        const auto sum =
            static_cast<std::uint64_t>(first_timestamp) + static_cast<std::uint64_t>(stored.timestamp_delta);
        view.timestamp = timestamp{std::chrono::milliseconds{static_cast<std::int64_t>(sum)}};
        return view;
    }
};

}  // namespace kurier::detail
