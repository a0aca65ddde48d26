#pragma once

#include <cstdint>

namespace kurier::detail {

/// The schema ids that a record lacks, since the registry had not given them when it was serialized.
using id_set = std::uint8_t;
inline constexpr id_set key_id = 1;
inline constexpr id_set value_id = 2;

/// Of a serialized record. Only the type of those that can lack one has the member.
template <class Record>
[[gnu::always_inline]] constexpr id_set ids_lacked_by([[maybe_unused]] const Record& serialized) noexcept {
    if constexpr (requires { serialized.lacks; }) {
        return serialized.lacks;
    } else {
        return 0;
    }
}

}  // namespace kurier::detail
