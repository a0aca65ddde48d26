#pragma once

#include <cstdint>

// What `keep_openssl_until_the_end` does, for a program whose only OpenSSL is the one that libcurl has loaded. The
// reference is weak, so it asks for no library.
#ifdef __ELF__
namespace kurier::detail {

[[gnu::weakref("OPENSSL_init_crypto")]] static int init_curls_openssl(std::uint64_t options, const void* settings);

[[gnu::constructor(200)]] static void keep_curls_openssl_until_the_end() noexcept {
    constexpr std::uint64_t no_atexit = 0x80000;
    if (&init_curls_openssl != nullptr) init_curls_openssl(no_atexit, nullptr);
}

}  // namespace kurier::detail
#endif
