#pragma once

#include <string_view>

/// For `#if`: the major version times 10,000, plus the minor one times 100, plus the patch.
#define KURIER_VERSION 10100

namespace kurier {

inline constexpr std::string_view version = "1.1.0";

}  // namespace kurier
