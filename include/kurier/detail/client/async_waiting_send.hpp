#pragma once

// How an asynchronous send waits for room, and what cancelling it does.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/buffer/payload_source.hpp>
#include <kurier/detail/client/accumulator_core.hpp>

namespace kurier::detail {

/// A send that waits on the heap, with its callback and a copy of its record. It owns itself while it is in line.
class async_waiting_send final : public waiting_send {
public:
    /// Hears whether the record was accepted, and if not, the outcome of one that `fails_as_record`.
    using completion = std::function<void(const failure&, const delivery&)>;

    /// Copies the record, which takes long for a large one and needs no lock.
    async_waiting_send(accumulator_core& records, std::string_view topic, const incoming_record& given, completion done)
        : records_(records),
          topic_(topic),
          storage_(new std::byte[given.callback.slot_bytes() + given.payload_bytes]),
          done_(std::move(done)) {
        given.store(storage_.get() + given.callback.slot_bytes());
    }

    async_waiting_send(const async_waiting_send&) = delete;
    async_waiting_send& operator=(const async_waiting_send&) = delete;

    ~async_waiting_send() {
        if (record.callback.kind != nullptr) record.callback.type().destroy(storage_.get());
    }

    /// It is about to wait. It takes the callback, after which nothing refers to what the caller owns.
    void take_over(const incoming_record& given, std::shared_ptr<async_waiting_send> self) {
        given.callback.construct(storage_.get());
        record = given;
        record.callback = callback_source::in_slot(given.callback.type(), storage_.get());
        record.use_encoded({storage_.get() + given.callback.slot_bytes(), given.payload_bytes});
        self_ = std::move(self);
    }

    /// True if it was still in line. The caller owns a share of it.
    bool take_back(error_code why) noexcept {
        if (!records_.shared().lock().waiting().withdraw(*this)) return false;
        records_.reports().on_refused({why}, topic_, record);
        self_.reset();
        return true;
    }

    void finish() noexcept override {
        const std::shared_ptr<async_waiting_send> last = std::move(self_);
        if (result) records_.reports().on_refused(result, topic_, record);
        invoke_noexcept(
            [&] { done_(result, result && fails_as_record ? refused_delivery(result, topic_, record) : delivery{}); });
    }

private:
    accumulator_core& records_;
    std::string topic_;
    // The callback, then the payload.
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
    bool waits() const noexcept { return waits_; }

    error_code refusal() const noexcept override { return {}; }

    bool prepared() const noexcept override { return prepared_; }

    void prepare(std::string_view topic, const incoming_record& record) noexcept override {
        prepared_ = true;
        invoke_noexcept([&] { send_ = std::make_shared<async_waiting_send>(records_, topic, record, decided_); });
    }

    waiting_send* make_waiting_send(std::string_view /*topic*/, const incoming_record& record) override {
        if (!send_) throw std::bad_alloc{};
        send_->take_over(record, send_);
        send_->fails_as_record = fails_as_record_;
        if (ticket_ != nullptr) ticket_->waiting = send_;
        waits_ = true;
        return std::exchange(send_, nullptr).get();
    }

private:
    accumulator_core& records_;
    Decided decided_;
    send_ticket* ticket_;
    bool fails_as_record_;
    std::shared_ptr<async_waiting_send> send_;
    bool prepared_ = false;
    bool waits_ = false;
};

}  // namespace kurier::detail
