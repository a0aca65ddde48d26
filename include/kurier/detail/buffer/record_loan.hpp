#pragma once

#include <memory>
#include <optional>
#include <thread>
#include <utility>

#include <kurier/detail/util/delivery_access.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/detail/util/record_source.hpp>

namespace kurier::detail {

/// While this lives, an outcome has its failed record, and so have the copies of it that stay on this thread.
class record_loan final : lent_source {
public:
    record_loan(record_source& source, delivery& outcome) noexcept : source_(source), outcome_(outcome) {
        delivery_access::link(outcome).lend(this);
    }

    record_loan(const record_loan&) = delete;
    record_loan& operator=(const record_loan&) = delete;

    ~record_loan() {
        delivery_access::link(outcome_).lend(nullptr);
        if (for_copies_) for_copies_->source = nullptr;
    }

private:
    struct window final : record_source {
        explicit window(record_source& lent) noexcept : source(&lent) {}

        std::optional<owned_record> read() override {
            return thread == std::this_thread::get_id() && source != nullptr ? source->read() : std::nullopt;
        }

        const std::thread::id thread = std::this_thread::get_id();
        record_source* source;
    };

    std::optional<owned_record> read() override { return source_.read(); }

    std::shared_ptr<record_source> share() noexcept override {
        if (thread_ != std::this_thread::get_id()) return nullptr;
        if (!for_copies_) invoke_noexcept([this] { for_copies_ = std::make_shared<window>(source_); });
        return for_copies_;
    }

    record_source& source_;
    delivery& outcome_;
    const std::thread::id thread_ = std::this_thread::get_id();
    std::shared_ptr<window> for_copies_;
};

/// A copy of a failure's outcome that has its record for good, if there is memory for that.
[[gnu::cold]] inline delivery with_own_record(const delivery& outcome) noexcept {
    struct kept_source final : record_source {
        explicit kept_source(owned_record given) noexcept : record(std::move(given)) {}
        std::optional<owned_record> read() override { return record; }

        owned_record record;
    };

    delivery copy = outcome;
    invoke_noexcept([&] {
        if (std::optional<owned_record> found = outcome.failed_record())
            delivery_access::link(copy).keep(std::make_shared<kept_source>(std::move(*found)));
    });
    return copy;
}

}  // namespace kurier::detail
