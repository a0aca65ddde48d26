#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <kurier/owned_record.hpp>

namespace kurier::detail {

/// Where a failed record can be read back from. Nothing is read until someone asks.
class record_source {
public:
    /// Its key, value and headers.
    virtual std::optional<owned_record> read() = 0;

protected:
    ~record_source() = default;
};

/// A source that is there only for one callback.
class lent_source : public record_source {
public:
    /// What a copy of the `delivery` gets, which may outlive this. It may be null.
    virtual std::shared_ptr<record_source> share() noexcept = 0;

protected:
    ~lent_source() = default;
};

/// How a `delivery` reaches its record.
class record_link {
public:
    record_link() noexcept = default;
    record_link(const record_link& other) noexcept : shared_(other.share()) {}

    record_link& operator=(const record_link& other) noexcept {
        if (this != &other) keep(other.share());
        return *this;
    }

    void lend(lent_source* source) noexcept { lent_ = source; }

    void keep(std::shared_ptr<record_source> source) noexcept {
        lent_ = nullptr;
        shared_ = std::move(source);
    }

    std::optional<owned_record> read() const {
        record_source* const source = lent_ != nullptr ? lent_ : shared_.get();
        return source != nullptr ? source->read() : std::nullopt;
    }

private:
    std::shared_ptr<record_source> share() const noexcept { return lent_ != nullptr ? lent_->share() : shared_; }

    lent_source* lent_ = nullptr;
    std::shared_ptr<record_source> shared_;
};

}  // namespace kurier::detail
