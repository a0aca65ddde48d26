#pragma once

#include <exception>

namespace kurier::detail {

/// Runs a user's code, or ours that allocates, where nothing may be thrown. False if it threw.
template <class Work>
bool invoke_noexcept(Work&& work) noexcept {
    try {
        work();
        return true;
    } catch (...) {
        return false;
    }
}

/// The same, for where the user should hear what was thrown. Null if nothing was.
template <class Work>
std::exception_ptr thrown_by(Work&& work) noexcept {
    try {
        work();
        return nullptr;
    } catch (...) {
        return std::current_exception();
    }
}

}  // namespace kurier::detail
