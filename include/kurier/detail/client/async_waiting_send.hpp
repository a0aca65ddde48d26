#pragma once

// How an asynchronous send waits for room, and what cancelling it does.

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/client/accumulator_core.hpp>

namespace kurier::detail {

/// A send that waits on the heap, with a copy of its record. It owns itself while it is in line.
class parked_send : public send_waiter {
public:
    /// Hears whether the record was accepted, and its outcome if it was not.
    using completion = std::function<void(const failure&, const delivery&)>;

    parked_send(accumulator_core& core, std::string_view topic, const pending_record& pending)
        : core_(core), topic_(topic), payload_(pending.payload_bytes) {
        pending.store(payload_.data());
        record = pending;
        record.use_encoded(payload_);
    }

    virtual ~parked_send() = default;

    void stay(std::shared_ptr<parked_send> self, completion done) noexcept {
        done_ = std::move(done);
        self_ = std::move(self);
    }

    /// True if it was still in line. The caller owns a share of it.
    bool take_back(error_code why) noexcept {
        {
            const record_store::guard lock{core_.store};
            if (!core_.arrivals.waiting().withdraw(*this)) return false;
        }
        core_.reports.on_refused({why}, topic_, record.partition);
        self_.reset();
        return true;
    }

    void finish() noexcept override {
        const std::shared_ptr<parked_send> last = std::move(self_);
        if (result) core_.reports.on_refused(result, topic_, record.partition);
        invoke_noexcept([&] { done_(result, result ? lone_delivery(result, topic_, record.partition) : delivery{}); });
    }

private:
    accumulator_core& core_;
    std::string topic_;
    std::vector<std::byte> payload_;
    completion done_;
    std::shared_ptr<parked_send> self_;
};

/// What its caller keeps of an asynchronous send, to cancel it.
struct send_ticket {
    /// Gives the outcome for a caller who stops waiting, or nothing if that is not allowed. A record that cannot be
    /// taken back goes on, so nobody can say that it is not written.
    std::optional<delivery> cancel(error_code why, bool may_abandon) const noexcept {
        const std::shared_ptr<parked_send> waiting = parked.lock();
        const bool taken_back = waiting && waiting->take_back(why);
        if (!taken_back && !may_abandon) return std::nullopt;
        return lone_delivery({why}, topic, partition,
                             taken_back ? persistence::not_written : persistence::possibly_written);
    }

    std::string topic{};
    std::int32_t partition = -1;
    std::weak_ptr<parked_send> parked{};
};

/// Has a send that finds no room wait as a `parked_send`. `decided` is its completion.
template <class Callback, class Decided>
struct parking_wait {
    accumulator_core* core;
    Callback* callback;
    Decided decided;
    send_ticket* ticket;           ///< Null if it cannot be cancelled.
    bool fails_as_record;          ///< See `send_waiter`.
    shared_text* cause = nullptr;  ///< Where to put that of a refusal.
    bool parked = false;

    class waiting final : public when_full {
    public:
        explicit waiting(parking_wait& patience) noexcept : when_full(choice::wait), patience_(patience) {}

        send_waiter* enlist(std::string_view topic, const pending_record& pending) override {
            const auto send =
                std::make_shared<with_callback>(*patience_.core, topic, pending, std::move(*patience_.callback));
            send->fails_as_record = patience_.fails_as_record;
            send->stay(send, patience_.decided);
            if (patience_.ticket != nullptr) patience_.ticket->parked = send;
            patience_.parked = true;
            return send.get();
        }

    private:
        parking_wait& patience_;
    };

    struct with_callback final : parked_send {
        with_callback(accumulator_core& into, std::string_view topic, const pending_record& pending, Callback&& given)
            : parked_send(into, topic, pending), kept(std::move(given)) {
            record.callback = callback_source::of<Callback>(kept);
        }

        Callback kept;
    };
};

}  // namespace kurier::detail
