#pragma once

#include <cstddef>
#include <list>
#include <memory>

#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

/// A record's value that stays in its sender's memory, and goes from there to the socket.
struct shared_value {
    std::size_t position = 0;  ///< Where it belongs among its batch's own bytes.
    byte_span bytes{};
    std::shared_ptr<const void> owner{};  ///< Its deleter is users' code, so it is never dropped under the lock.
};

/// A list, so that they can be handed on without memory.
using shared_values = std::list<shared_value>;

}  // namespace kurier::detail
