#pragma once

#include <memory>
#include <utility>

#include <kurier/detail/asio/any_producer.hpp>
#include <kurier/detail/buffer/writer_ring.hpp>
#include <kurier/detail/client/record_serializer.hpp>
#include <kurier/detail/util/compile_mode.hpp>
#include <kurier/detail/util/wake_signal.hpp>

namespace kurier::KURIER_MODE {

template <class Policies>
class basic_async_producer;

/// A way to send for a thread that must never wait, from a producer's `make_writer`. It copies records into a ring of
/// its own, from which the I/O side moves them to their batches.
///
/// One thread at a time uses a writer. Its records keep their order, and the producer's `flush`, `close` and
/// transactions cover them. They are not ordered with those that are sent in other ways. The producer may be moved
/// or closed at any time. It may be destroyed between sends, which give `errc::closed` from then on.
template <class Policies>
class basic_writer {
public:
    using record_type = detail::record_of<Policies>;

    /// `other` can then only be destroyed.
    basic_writer(basic_writer&& other) noexcept = default;
    basic_writer& operator=(basic_writer&&) = delete;

    /// Its records are still delivered, and then the ring goes back to the buffer. This call may take a lock.
    ~basic_writer() {
        if (!parts_.ring || fork_.in_child()) return;
        parts_.ring->on_writer_gone();
        parts_.wake->raise();
    }

    /// Copies the record into the ring, or returns why not, such as `errc::buffer_full` if the ring is full. It is
    /// wait-free: it takes no lock, allocates nothing and makes no system call, unless interceptors, serializers or the
    /// callback's constructor do. What those throw passes through.
    ///
    /// If the record was accepted, `callback(error_code, const delivery&)` runs exactly once; if not, the callback is
    /// left as it was, and neither `last_cause` nor an interceptor's `on_outcome` hears of it. The partitioner runs
    /// later, so its errors come to the callback.
    template <delivery_callback Callback>
    [[nodiscard, gnu::always_inline]] error_code try_send(const record_type& given, Callback&& callback) {
        if (fork_.in_child()) [[unlikely]]
            return errc::forked;
        detail::writer_ring& ring = *parts_.ring;
        if (const error_code refusal = ring.refusal()) [[unlikely]]  // Then the policies may be gone.
            return refusal;

        const auto source = detail::source_of(std::forward<Callback>(callback));
        const auto add = [&](const auto& serialized) __attribute__((always_inline)) {
            return ring.try_add(serialized, source, counter_.read());
        };
        const wake_if_asleep afterwards{parts_};
        return detail::record_serializer<Policies>::run(*policies_, given, add);
    }

    /// Without a callback, a failure goes to `config::on_error`.
    [[nodiscard]] error_code try_send(const record_type& given) { return try_send(given, detail::no_callback{}); }

private:
    friend class basic_async_producer<Policies>;

    // A destructor, so that the send's result need not be copied around it.
    struct wake_if_asleep {
        [[gnu::always_inline]] ~wake_if_asleep() {
            if (parts.ring->take_sleeper()) [[unlikely]]
                parts.wake->raise();
        }

        const detail::writer_parts& parts;
    };

    basic_writer(detail::writer_parts parts, policy_set<Policies>& policies) noexcept
        : parts_(std::move(parts)), policies_(&policies) {}

    detail::writer_parts parts_;
    policy_set<Policies>* policies_;
    detail::tick_counter counter_;
    detail::fork_detector fork_;
};

using writer = basic_writer<default_policies>;

}  // namespace kurier::KURIER_MODE
