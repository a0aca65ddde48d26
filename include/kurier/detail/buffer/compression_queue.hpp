#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <cstddef>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/batch.hpp>
#include <kurier/detail/buffer/erased_policies.hpp>

namespace kurier::detail {

/// The sealed batches that wait to be compressed, and the copies of the compressor that are not at work.
class compression_queue {
public:
    compression_queue(std::unique_ptr<any_compressor> model, std::size_t batch_limit)
        : model_(std::move(model)), type_(model_->type()), batch_limit_(batch_limit) {}

    compression_type type() const noexcept { return type_; }
    bool enabled() const noexcept { return type_ != compression_type::none; }

    /// The policy itself, which is only ever used under the lock.
    any_compressor& model() noexcept { return *model_; }

    /// The block that a batch of one such record needs. One that is too large for the reserve brings the room to
    /// compress into with it, behind its bytes.
    std::size_t block_for(std::size_t record_bytes) const {
        const bool brings_room = enabled() && record_bytes > batch_limit_;
        return buffer_pool::block_size(record_bytes + (brings_room ? model_->bound(record_bytes) : 0));
    }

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

    /// How many copies are at work.
    std::size_t running() const noexcept { return running_; }

    /// Makes sure that `lend` has a copy, and that `give_back` needs no memory.
    void prepare_copy() {
        if (!idle_.empty()) return;
        idle_.reserve(running_ + 1);
        idle_.push_back(model_->clone());
    }

    std::unique_ptr<any_compressor> lend() noexcept {
        BOOST_ASSERT(!idle_.empty());
        std::unique_ptr<any_compressor> copy = std::move(idle_.back());
        idle_.pop_back();
        ++running_;
        return copy;
    }

    void give_back(std::unique_ptr<any_compressor> copy) noexcept {
        BOOST_ASSERT(running_ > 0 && idle_.size() < idle_.capacity());
        idle_.push_back(std::move(copy));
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
    const std::unique_ptr<any_compressor> model_;
    const compression_type type_;
    const std::size_t batch_limit_;
    fifo<batch, &batch::in_compression> sealed_;
    std::size_t waiting_bytes_ = 0;
    std::vector<std::unique_ptr<any_compressor>> idle_;
    std::size_t running_ = 0;
    helper_starter start_helper_;
    std::size_t most_helpers_ = 0;
    std::size_t helpers_ = 0;
};

}  // namespace kurier::detail
