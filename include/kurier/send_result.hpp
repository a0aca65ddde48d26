#pragma once

#include <cstddef>

#include <kurier/error.hpp>

namespace kurier {

/// How far a call that sends many records got. The first `accepted` are on their way; `error` is about the next.
struct [[nodiscard]] send_result {
    std::size_t accepted = 0;
    error_code error{};
};

}  // namespace kurier
