#pragma once

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/sasl/base64.hpp>
#include <kurier/detail/tls/openssl.hpp>

namespace kurier::detail {

inline void require_openssl(bool succeeded) {
    if (!succeeded) throw std::runtime_error{"OpenSSL failed: " + take_openssl_error()};
}

inline std::string random_scram_nonce() {
    std::string bytes(24, '\0');
    require_openssl(RAND_bytes(writable_data(bytes), static_cast<int>(bytes.size())) == 1);
    return to_base64(bytes);
}

/// The arithmetic of RFC 5802, section 3. Its functions throw if OpenSSL fails.
class scram_keys {
public:
    struct signatures {
        std::string client_proof;
        std::string server_signature;
    };

    /// As in Kafka, the password is taken as it is, with no SASLprep.
    scram_keys(const EVP_MD* hash, std::string password) : hash_(hash), password_(std::move(password)) {}

    signatures sign(std::string_view transcript, const std::string& salt, int iterations) {
        // Salting takes milliseconds, and every broker of a cluster asks for the same.
        if (salt != salt_ || iterations != iterations_) salt_password(salt, iterations);

        const std::string client_key = hmac(salted_password_, "Client Key");
        std::string proof = hmac(digest(client_key), transcript);
        for (std::size_t i = 0; i < proof.size(); ++i) proof[i] = static_cast<char>(proof[i] ^ client_key[i]);
        return {std::move(proof), hmac(hmac(salted_password_, "Server Key"), transcript)};
    }

private:
    static int length(std::string_view bytes) noexcept { return static_cast<int>(bytes.size()); }

    std::string blank_digest() const {
        std::string blank(static_cast<std::size_t>(EVP_MD_size(hash_)), '\0');
        return blank;
    }

    void salt_password(const std::string& salt, int iterations) {
        std::string salted = blank_digest();
        require_openssl(PKCS5_PBKDF2_HMAC(password_.data(), length(password_), unsigned_data(salt), length(salt),
                                          iterations, hash_, length(salted), writable_data(salted)) == 1);
        salt_ = salt;
        iterations_ = iterations;
        salted_password_ = std::move(salted);
    }

    std::string hmac(std::string_view key, std::string_view data) const {
        std::string out = blank_digest();
        require_openssl(HMAC(hash_, key.data(), length(key), unsigned_data(data), data.size(), writable_data(out),
                             nullptr) != nullptr);
        return out;
    }

    std::string digest(std::string_view data) const {
        std::string out = blank_digest();
        require_openssl(EVP_Digest(data.data(), data.size(), writable_data(out), nullptr, hash_, nullptr) == 1);
        return out;
    }

    const EVP_MD* hash_;
    std::string password_;
    std::string salt_;
    int iterations_ = 0;
    std::string salted_password_;
};

}  // namespace kurier::detail
