#pragma once

// Users' callbacks, erased. They live in the buffer beside their records, and one indirect call runs a whole row.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include <kurier/detail/util/delivery_access.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/error.hpp>

namespace kurier::detail {

using outcome_handler = std::function<void(error_code, const delivery&)>;

/// The outcome for a row of callbacks, which moves on from record to record.
struct callback_arguments {
    error_code error;
    delivery outcome;
    const outcome_handler* interceptors;  ///< Null if there are none.
    const outcome_handler* on_error;      ///< For failures that have no callback.
    std::exception_ptr thrown{};          ///< By the last one that threw.

    template <class Callback>
    void invoke(Callback& callback) noexcept {
        if (interceptors != nullptr) invoke_noexcept([&] { (*interceptors)(error, outcome); });
        try {
            callback(error_code{error}, std::as_const(outcome));
        } catch (...) {
            thrown = std::current_exception();
        }
        pass(1);
    }

    void pass(std::uint32_t records) noexcept {
        if (std::int64_t& offset = delivery_access::offset(outcome); offset >= 0) offset += records;
    }

    void invoke_on_error() noexcept {
        auto fallback = [this](error_code failure, const delivery& of) {
            if (failure) (*on_error)(failure, of);
        };
        invoke(fallback);
    }
};

struct no_callback {
    void operator()(error_code /*error*/, const delivery& /*outcome*/) const noexcept {}
};

struct callback_type {
    std::size_t slot_bytes;
    void (*run_and_destroy)(std::byte* slots, std::uint32_t count, callback_arguments& next) noexcept;
    void (*move_from_slot)(std::byte* to, void* from);
    void (*destroy)(std::byte* slot) noexcept;
};

inline constexpr std::size_t slot_alignment = 8;

template <class Callback>
class callback_slot {
public:
    /// A callback without state takes no room at all.
    static constexpr bool stateless = std::is_empty_v<Callback> && std::is_trivially_copyable_v<Callback> &&
                                      std::is_trivially_default_constructible_v<Callback>;

    static constexpr std::size_t bytes =
        stateless
            ? 0
            : (sizeof(Callback) + std::max(alignof(Callback), slot_alignment) - 1) / slot_alignment * slot_alignment;

    template <class From>
    static void construct([[maybe_unused]] std::byte* slot, [[maybe_unused]] From&& from) {
        if constexpr (!stateless) new (address(slot)) Callback(std::forward<From>(from));
    }

    static void destroy([[maybe_unused]] std::byte* slot) noexcept {
        if constexpr (!stateless) std::destroy_at(&object(slot));
    }

    static void move_from_slot([[maybe_unused]] std::byte* to, [[maybe_unused]] void* from) {
        if constexpr (!stateless) construct(to, std::move(object(static_cast<std::byte*>(from))));
    }

    static void run_and_destroy(std::byte* slot, std::uint32_t count, callback_arguments& next) noexcept {
        if (std::is_same_v<Callback, no_callback> && !next.error && next.interceptors == nullptr) {
            next.pass(count);
            return;
        }
        for (; count > 0; --count, slot += bytes) {
            if constexpr (std::is_same_v<Callback, no_callback>) {
                next.invoke_on_error();
            } else if constexpr (stateless) {
                Callback callback{};
                next.invoke(callback);
            } else {
                if (is_null(object(slot))) {
                    next.invoke_on_error();
                } else {
                    next.invoke(object(slot));
                }
                destroy(slot);
            }
        }
    }

    static constexpr callback_type type{bytes, run_and_destroy, move_from_slot, destroy};

private:
    static void* address(std::byte* slot) noexcept {
        if constexpr (alignof(Callback) > slot_alignment)
            slot += -reinterpret_cast<std::uintptr_t>(slot) % alignof(Callback);
        return slot;
    }

    static Callback& object(std::byte* slot) noexcept { return *std::launder(static_cast<Callback*>(address(slot))); }

    // An empty std::function or a null pointer is no callback.
    static bool is_null([[maybe_unused]] const Callback& callback) noexcept {
        if constexpr (std::is_constructible_v<Callback, std::nullptr_t> && requires { callback == nullptr; }) {
            return callback == nullptr;
        } else {
            return false;
        }
    }
};

/// A callback that is still where its caller keeps it, and is only taken once its record is accepted.
struct callback_source {
    const callback_type* kind = nullptr;
    void* object = nullptr;
    void (*take)(std::byte* slot, void* object) = nullptr;

    /// For one that is in a slot already, from which it is moved.
    static callback_source in_slot(const callback_type& kind, std::byte* slot) noexcept {
        return {&kind, slot, kind.move_from_slot};
    }

    const callback_type& type() const noexcept { return *kind; }
    std::size_t slot_bytes() const noexcept { return kind->slot_bytes; }
    void construct(std::byte* slot) const { take(slot, object); }
    callback_source erased() const noexcept { return *this; }
};

/// The same with its type, so that the fast path calls nothing. `Callback` is as a forwarding reference deduces it.
template <class Callback>
class typed_callback_source {
public:
    using stored = std::remove_reference_t<Callback>;

    explicit typed_callback_source(stored& callback) noexcept : callback_(std::addressof(callback)) {}

    static const callback_type& type() noexcept { return slot::type; }
    static constexpr std::size_t slot_bytes() noexcept { return slot::bytes; }
    void construct(std::byte* at) const { slot::construct(at, std::forward<Callback>(*callback_)); }

    callback_source erased() const noexcept {
        // Through an integer, since the callback may be const or a function.
        const auto address = reinterpret_cast<std::uintptr_t>(callback_);
        return {&type(), reinterpret_cast<void*>(address), take};  // NOLINT(*-no-int-to-ptr)
    }

private:
    using slot = callback_slot<std::decay_t<Callback>>;

    static void take(std::byte* at, void* from) {
        typed_callback_source{*reinterpret_cast<stored*>(from)}.construct(at);
    }

    stored* callback_;
};

/// Refers to the callback, which must outlive what this returns.
template <class Callback>
[[gnu::always_inline]] inline auto source_of(Callback&& callback) noexcept {
    if constexpr (std::same_as<std::decay_t<Callback>, callback_source>) {
        return callback;
    } else {
        return typed_callback_source<Callback>{callback};
    }
}

}  // namespace kurier::detail
