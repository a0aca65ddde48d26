#pragma once

#include <memory>

#include <kurier/detail/util/intrusive.hpp>

namespace kurier::detail {

/// An operation that has its result, and whose caller is still to be told.
class finished_operation {
public:
    /// Runs the handler, or hands it to its own executor. False if there was no memory for that. What the handler
    /// throws passes through.
    virtual bool dispatch() = 0;
    /// Destroys the handler without running it.
    virtual void discard() noexcept = 0;

protected:
    ~finished_operation() = default;

private:
    friend class handler_queue;

    unlinking_hook in_queue_;
    std::shared_ptr<void> owner_;
};

}  // namespace kurier::detail
