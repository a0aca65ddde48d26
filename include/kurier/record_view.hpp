#pragma once

#include <optional>

#include <kurier/detail/wire/encoded_range.hpp>
#include <kurier/detail/wire/record_format.hpp>
#include <kurier/record.hpp>

namespace kurier {

/// A record inside a batch. It borrows its bytes; see `batch_reader::records`.
struct record_view {
    bytes_view key = std::nullopt;
    bytes_view value = std::nullopt;
    detail::encoded_range<detail::header_decoder> headers{};  ///< A sized forward range of `header`.
    kurier::timestamp timestamp{};
};

}  // namespace kurier
