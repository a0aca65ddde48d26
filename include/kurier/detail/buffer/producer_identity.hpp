#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <cstdint>

namespace kurier::detail {

/// A producer id with its epoch.
struct producer_identity {
    std::int64_t id = -1;
    std::int16_t epoch = -1;

    bool valid() const noexcept { return id >= 0; }

    friend bool operator==(const producer_identity&, const producer_identity&) = default;
};

/// The identity under which new batches are numbered. While it is not valid, they wait.
class current_identity {
public:
    const producer_identity& get() const noexcept { return identity_; }

    void set(producer_identity identity) noexcept {
        identity_ = identity;
        highest_epoch_ = std::max(highest_epoch_, identity.epoch);
    }

    /// Without transactions a new epoch needs no request (KIP-360), until the epochs run out.
    void bump_epoch() noexcept {
        BOOST_ASSERT(identity_.valid());
        const bool last = identity_.epoch == INT16_MAX;
        set(last ? producer_identity{}
                 : producer_identity{identity_.id, static_cast<std::int16_t>(identity_.epoch + 1)});
    }

    /// Above every epoch that this producer has had.
    std::int32_t unused_epoch() const noexcept { return highest_epoch_ + 1; }

private:
    producer_identity identity_;
    std::int16_t highest_epoch_ = -1;
};

}  // namespace kurier::detail
