#pragma once

#include <openssl/crypto.h>
#include <openssl/err.h>

#include <memory>
#include <string>
#include <string_view>

namespace kurier::detail {

/// OpenSSL's first use arranges for its clean-up at exit, which then comes before the destructor of every static object
/// that is older. One of those may hold a producer with records to deliver. Only that first use can decline the
/// clean-up, so this runs before the program's statics are made. It loads no configuration and no provider.
[[gnu::constructor(200)]] inline void keep_openssl_until_the_end() noexcept {
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
}

template <auto Free>
struct openssl_deleter {
    template <class T>
    void operator()(T* object) const noexcept {
        Free(object);
    }
};

template <class T, auto Free>
using openssl_ptr = std::unique_ptr<T, openssl_deleter<Free>>;

inline const unsigned char* unsigned_data(std::string_view bytes) noexcept {
    return reinterpret_cast<const unsigned char*>(bytes.data());
}

inline unsigned char* writable_data(std::string& bytes) noexcept {
    return reinterpret_cast<unsigned char*>(bytes.data());
}

/// The root cause in this thread's error queue. It empties the queue, which the rest of the program shares.
inline std::string take_openssl_error() {
    const char* reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason != nullptr ? reason : "OpenSSL gave no reason";
}

}  // namespace kurier::detail
