#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <utility>

#include <kurier/detail/buffer/flush_tracker.hpp>
#include <kurier/detail/buffer/schema_ids.hpp>
#include <kurier/detail/buffer/topic_state.hpp>
#include <kurier/detail/client/call_request.hpp>

namespace kurier::detail {

/// A call that waits. Its maker keeps it alive until `finish`, or until it was cancelled.
class call : public timed {
public:
    call(call_request given, time_point deadline) noexcept : request_(std::move(given)), deadline_(deadline) {}

    /// Runs once, outside the lock, unless the call was cancelled. It may destroy the call.
    virtual void finish(const failure& result) noexcept = 0;

protected:
    ~call() = default;

private:
    friend class call_list;

    call_request request_;
    time_point deadline_;
    flush_mark mark_;
    std::uint64_t ticket_ = 0;  // For its offsets, or the last update of its topic that is no answer to it.
    topic_state* topic_ = nullptr;
    std::shared_ptr<topic_creation> creation_;
    std::shared_ptr<const schema_call> schemas_;
    failure result_;
    bool listed_ = false;
    unlinking_hook in_list_;
};

/// A call on the heap, which owns itself while it waits.
class owned_call final : public call {
public:
    using completion = std::function<void(const failure&)>;

    owned_call(call_request given, time_point deadline, completion done) noexcept
        : call(std::move(given), deadline), done_(std::move(done)) {}

    void finish(const failure& result) noexcept override {
        const std::shared_ptr<owned_call> last = std::move(self_);
        invoke_noexcept([&] { done_(result); });
    }

    /// Until it finishes, or this is called with null.
    void keep_alive(std::shared_ptr<owned_call> self) noexcept { self_ = std::move(self); }

private:
    std::shared_ptr<owned_call> self_;
    completion done_;
};

}  // namespace kurier::detail
