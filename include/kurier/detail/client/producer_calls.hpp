#pragma once

#include <concepts>
#include <string>

#include <kurier/detail/buffer/callback.hpp>
#include <kurier/record.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// A producer that takes plain bytes.
template <class Producer>
concept producer_of_bytes =
    std::same_as<typename Producer::record_type, record> && requires(Producer& producer, const record& given) {
        producer.try_send(given);
        producer.last_cause();
    };

/// How a callback that has been erased gets past the public calls.
struct producer_access {
    template <class Producer>
    static auto& core(Producer& of) noexcept {
        return of.core_;
    }
};

/// A producer's calls, with its type erased.
struct producer_calls {
    error_code (*send)(void* producer, const record& given, const callback_source& callback);
    error_code (*try_send)(void* producer, const record& given, const callback_source& callback);
    error_code (*flush)(void* producer, timeout limit);
    std::string (*last_cause)(void* producer);
};

template <class Producer>
class calls_of {
    static constexpr bool blocks = requires(Producer& producer) { producer.flush(); };

    static error_code try_send(void* producer, const record& given, const callback_source& callback) {
        return producer_access::core(*static_cast<Producer*>(producer)).try_send(given, callback);
    }

    static error_code send(void* producer, const record& given, const callback_source& callback) {
        if constexpr (blocks) {
            return producer_access::core(*static_cast<Producer*>(producer)).send(given, callback);
        } else {
            return try_send(producer, given, callback);
        }
    }

    static error_code flush([[maybe_unused]] void* producer, [[maybe_unused]] timeout limit) {
        if constexpr (blocks) {
            return static_cast<Producer*>(producer)->flush(limit);
        } else {
            return errc::would_deadlock;
        }
    }

    static std::string last_cause(void* producer) { return static_cast<Producer*>(producer)->last_cause(); }

public:
    static constexpr producer_calls table{send, try_send, flush, last_cause};
};

}  // namespace kurier::detail
