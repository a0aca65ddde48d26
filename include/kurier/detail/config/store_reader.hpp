#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <string>

namespace kurier::detail {

/// A trust store or a key store in any format, for a part that does not link OpenSSL.
struct key_store {
    struct password {
        std::string setting{};
        std::string value{};
    };

    std::string setting{};  ///< The one that named it.
    std::string path{};     ///< Empty if the setting held it.
    std::string bytes{};
    password for_store{};
    password for_key{};
    bool wants_key = false;
};

/// Gives its certificates in PEM, and then its key, unencrypted, if that is wanted. Throws `config_error`.
using store_reader = std::string (*)(const key_store& store);

}  // namespace kurier::detail
