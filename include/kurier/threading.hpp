#pragma once

#include <concepts>

namespace kurier {

/// Any thread may call the producer, at any time.
struct thread_safe {};

/// No lock on the way of a record. Only for an `async_producer` whose executor has one thread, which makes all calls.
struct single_threaded {};

/// The `threading` policy.
template <class T>
concept threading = std::same_as<T, thread_safe> || std::same_as<T, single_threaded>;

}  // namespace kurier
