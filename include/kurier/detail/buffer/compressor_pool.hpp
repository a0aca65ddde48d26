#pragma once

#include <boost/assert.hpp>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/erased_policies.hpp>

namespace kurier::detail {

/// One codec at one level, and the copies of it that are not at work. It is used under the lock.
class compressor_pool {
public:
    explicit compressor_pool(std::unique_ptr<any_compressor> model) : model_(std::move(model)), type_(model_->type()) {}

    compression_type type() const noexcept { return type_; }

    /// The one that the others are copied from.
    any_compressor& model() noexcept { return *model_; }

    /// Makes sure that `lend` has a copy, and that `give_back` needs no memory.
    void prepare_copy() {
        if (!idle_.empty()) return;
        idle_.reserve(lent_ + 1);
        idle_.push_back(model_->clone());
    }

    std::unique_ptr<any_compressor> lend() noexcept {
        BOOST_ASSERT(!idle_.empty());
        std::unique_ptr<any_compressor> copy = std::move(idle_.back());
        idle_.pop_back();
        ++lent_;
        return copy;
    }

    void give_back(std::unique_ptr<any_compressor> copy) noexcept {
        BOOST_ASSERT(lent_ > 0 && idle_.size() < idle_.capacity());
        idle_.push_back(std::move(copy));
        --lent_;
    }

private:
    std::unique_ptr<any_compressor> model_;
    compression_type type_;
    std::vector<std::unique_ptr<any_compressor>> idle_;
    std::size_t lent_ = 0;
};

}  // namespace kurier::detail
