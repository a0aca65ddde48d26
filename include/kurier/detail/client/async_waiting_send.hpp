#pragma once

// How an asynchronous send waits for room, and what cancelling it does.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/client/accumulator_core.hpp>

namespace kurier::detail {

/// A send that waits on the heap, with its callback and a copy of its record. It owns itself while it is in line.
class async_waiting_send final : public waiting_send {
public:
    /// Hears whether the record was accepted, and its outcome if it was not.
    using completion = std::function<void(const failure&, const delivery&)>;

    /// It takes the callback, but borrows the record's bytes until `copy_bytes`.
    async_waiting_send(accumulator_core& records, std::string_view topic, const incoming_record& given, completion done)
        : records_(records),
          topic_(topic),
          callback_type_(given.callback.type()),
          storage_(new std::byte[callback_type_.slot_bytes + given.payload_bytes]),
          done_(std::move(done)) {
        given.callback.construct(storage_.get());
        record = given;
        record.callback = callback_source::in_slot(callback_type_, storage_.get());
    }

    async_waiting_send(const async_waiting_send&) = delete;
    async_waiting_send& operator=(const async_waiting_send&) = delete;
    ~async_waiting_send() { callback_type_.destroy(storage_.get()); }

    void keep_alive(std::shared_ptr<async_waiting_send> self) noexcept { self_ = std::move(self); }

    /// Outside the lock, however large the record is. The I/O side may append it meanwhile, from the caller's bytes.
    void copy_bytes(const incoming_record& given) noexcept {
        std::byte* const copy = storage_.get() + callback_type_.slot_bytes;
        given.store(copy);
        const locked state = records_.shared().lock();
        record.use_encoded({copy, given.payload_bytes});
    }

    /// True if it was still in line. The caller owns a share of it.
    bool take_back(error_code why) noexcept {
        if (!records_.shared().lock().waiting().withdraw(*this)) return false;
        records_.reports().on_refused({why}, topic_, record.partition);
        self_.reset();
        return true;
    }

    void finish() noexcept override {
        const std::shared_ptr<async_waiting_send> last = std::move(self_);
        if (result) records_.reports().on_refused(result, topic_, record.partition);
        invoke_noexcept([&] { done_(result, result ? lone_delivery(result, topic_, record.partition) : delivery{}); });
    }

private:
    accumulator_core& records_;
    std::string topic_;
    const callback_type& callback_type_;
    std::unique_ptr<std::byte[]> storage_;  // NOLINT(*-c-arrays): a vector would zero it.
    completion done_;
    std::shared_ptr<async_waiting_send> self_;
};

/// What its caller keeps of an asynchronous send, to cancel it.
struct send_ticket {
    /// Gives the outcome for a caller who stops waiting, or nothing if that is not allowed. A record that cannot be
    /// taken back goes on, so nobody can say that it is not written.
    std::optional<delivery> cancel(error_code why, bool may_leave_record) const noexcept {
        const std::shared_ptr<async_waiting_send> send = waiting.lock();
        const bool taken_back = send && send->take_back(why);
        if (!taken_back && !may_leave_record) return std::nullopt;
        return lone_delivery({why}, topic, partition,
                             taken_back ? persistence::not_written : persistence::possibly_written);
    }

    std::string topic{};
    std::int32_t partition = -1;
    std::weak_ptr<async_waiting_send> waiting{};
};

/// Has a send that finds no room wait as an `async_waiting_send`, whose completion is `decided`.
template <class Decided>
class async_wait final : public wait_strategy {
public:
    /// `ticket` is null if it cannot be cancelled. `fails_as_record` is that of `waiting_send`.
    async_wait(accumulator_core& records, Decided decided, send_ticket* ticket, bool fails_as_record) noexcept
        : records_(records), decided_(std::move(decided)), ticket_(ticket), fails_as_record_(fails_as_record) {}

    /// Whether `decided` will be called.
    bool waits() const noexcept { return given_ != nullptr; }

    error_code refusal() const noexcept override { return {}; }

    waiting_send* make_waiting_send(std::string_view topic, const incoming_record& record) override {
        send_ = std::make_shared<async_waiting_send>(records_, topic, record, decided_);
        send_->fails_as_record = fails_as_record_;
        send_->keep_alive(send_);
        if (ticket_ != nullptr) ticket_->waiting = send_;
        given_ = &record;
        return send_.get();
    }

    failure wait() noexcept override {
        std::exchange(send_, nullptr)->copy_bytes(*given_);
        return {};
    }

private:
    accumulator_core& records_;
    Decided decided_;
    send_ticket* ticket_;
    bool fails_as_record_;
    std::shared_ptr<async_waiting_send> send_;
    const incoming_record* given_ = nullptr;
};

}  // namespace kurier::detail
