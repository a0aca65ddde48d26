#pragma once

namespace kurier::detail {

/// Runs a user's code, which must not throw across the event loop. False if it threw.
template <class Work>
bool contain(Work&& work) noexcept {
    try {
        work();
        return true;
    } catch (...) {
        return false;
    }
}

}  // namespace kurier::detail
