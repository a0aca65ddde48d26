#pragma once

#include <stdexcept>
#include <string>

#include <kurier/error.hpp>

namespace kurier::detail {

/// Why a schema has no id. The text is fit to print, and holds no secret.
class lookup_error : public std::runtime_error {
public:
    lookup_error(errc code, const std::string& words) : std::runtime_error(words), code_(code) {}

    errc code() const noexcept { return code_; }

    /// Whether records should wait for another try.
    bool temporary() const noexcept { return code_ == errc::connection_failed; }

private:
    errc code_;
};

}  // namespace kurier::detail
