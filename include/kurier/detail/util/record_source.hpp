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

/// How a `delivery` reaches its record. A source that is only lent, for one callback, does not pass to copies.
class record_link {
public:
    record_link() noexcept = default;
    record_link(const record_link& other) noexcept : kept_(other.kept_) {}

    record_link& operator=(const record_link& other) noexcept {
        if (this == &other) return *this;
        lent_ = nullptr;
        kept_ = other.kept_;
        return *this;
    }

    void lend(record_source& source) noexcept { lent_ = &source; }
    void keep(std::shared_ptr<const owned_record> copy) noexcept { kept_ = std::move(copy); }

    std::optional<owned_record> read() const {
        if (kept_) return *kept_;
        return lent_ != nullptr ? lent_->read() : std::nullopt;
    }

private:
    record_source* lent_ = nullptr;
    std::shared_ptr<const owned_record> kept_;
};

}  // namespace kurier::detail
