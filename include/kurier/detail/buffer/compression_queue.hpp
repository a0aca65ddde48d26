#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>

#include <kurier/detail/buffer/batch.hpp>

namespace kurier::detail {

/// The sealed batches that wait to be compressed, and the threads that do it.
class compression_queue {
public:
    bool empty() const noexcept { return sealed_.empty(); }
    std::size_t waiting_bytes() const noexcept { return waiting_bytes_; }
    batch& front() noexcept { return sealed_.front(); }

    /// The queue takes a share of the batch, which `pop` hands on.
    void push(batch& sealed) noexcept {
        sealed_.push_back(sealed);
        waiting_bytes_ += sealed.raw_bytes;
        ++sealed.owners;
    }

    void pop() noexcept {
        BOOST_ASSERT(waiting_bytes_ >= front().raw_bytes);
        waiting_bytes_ -= front().raw_bytes;
        sealed_.pop_front();
    }

    /// How many batches are being compressed.
    std::size_t running() const noexcept { return running_; }
    void on_started() noexcept { ++running_; }

    void on_finished() noexcept {
        BOOST_ASSERT(running_ > 0);
        --running_;
    }

    using helper_starter = std::shared_ptr<const std::function<void()>>;

    /// Has up to `most` other threads compress. Each call of `start` must lead to one `batch_compressor::help`.
    void use_helpers(helper_starter start, std::size_t most) noexcept {
        start_helper_ = std::move(start);
        most_helpers_ = most;
    }

    /// Null if there are no helpers.
    helper_starter starter() const noexcept { return start_helper_; }

    /// Counts as many helpers as there is work and room for, which the caller must start or `release_helpers`.
    std::size_t reserve_helpers() noexcept {
        const std::size_t wanted = std::min(sealed_.size(), most_helpers_ - std::min(most_helpers_, helpers_));
        helpers_ += wanted;
        return wanted;
    }

    void release_helpers(std::size_t count) noexcept {
        BOOST_ASSERT(helpers_ >= count);
        helpers_ -= count;
    }

private:
    fifo<batch, &batch::in_compression> sealed_;
    std::size_t waiting_bytes_ = 0;
    std::size_t running_ = 0;
    helper_starter start_helper_;
    std::size_t most_helpers_ = 0;
    std::size_t helpers_ = 0;
};

}  // namespace kurier::detail
