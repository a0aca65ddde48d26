#pragma once

#include <openssl/ec.h>
#include <openssl/evp.h>

#include <cstddef>
#include <memory>
#include <string>

#include <kurier/detail/oauth/jwt.hpp>

#include "security/pki.hpp"
#include "sign_in/support.hpp"

namespace sign_in_tests {

using kurier::detail::json;

inline http_reply granting(const std::string& token = "t") {
    return {200, R"({"access_token":")" + token + R"(","expires_in":3600})"};
}

/// The value of one field of a form, still encoded.
inline std::string field_of(const http_request& request, const std::string& name) {
    const std::string form = '&' + request.body + '&';
    const std::size_t at = form.find('&' + name + '=');
    if (at == std::string::npos) return {};
    const std::size_t start = at + name.size() + 2;
    return form.substr(start, form.find('&', start) - start);
}

/// Header, claims or signature.
inline std::string part_of(const std::string& token, std::size_t index) {
    return kurier::detail::from_base64url(std::string{kurier::detail::settings::split(token, ".").at(index)}).value();
}

struct key_pair {
    std::shared_ptr<EVP_PKEY> key;

    static const key_pair& rsa() {
        static const key_pair made{{EVP_PKEY_Q_keygen(nullptr, nullptr, "RSA", std::size_t{2048}), EVP_PKEY_free}};
        return made;
    }

    static key_pair on_curve(const char* name) {
        return {{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", name), EVP_PKEY_free}};
    }

    std::string pem(const std::string& passphrase = {}) const {
        return security::written_by([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), passphrase.empty() ? nullptr : EVP_aes_128_cbc(),
                                            kurier::detail::unsigned_data(passphrase),
                                            static_cast<int>(passphrase.size()), nullptr, nullptr);
        });
    }

    bool has_signed(const std::string& token) const {
        using kurier::detail::unsigned_data;
        const std::string content = token.substr(0, token.rfind('.'));
        const std::string signature =
            EVP_PKEY_base_id(key.get()) == EVP_PKEY_EC ? as_der(part_of(token, 2)) : part_of(token, 2);
        const kurier::detail::openssl_ptr<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
        EVP_DigestVerifyInit(context.get(), nullptr, EVP_sha256(), nullptr, key.get());
        return EVP_DigestVerify(context.get(), unsigned_data(signature), signature.size(), unsigned_data(content),
                                content.size()) == 1;
    }

private:
    static std::string as_der(const std::string& numbers) {
        REQUIRE(numbers.size() == 64);
        const unsigned char* bytes = kurier::detail::unsigned_data(numbers);
        const kurier::detail::openssl_ptr<ECDSA_SIG, ECDSA_SIG_free> both{ECDSA_SIG_new()};
        ECDSA_SIG_set0(both.get(), BN_bin2bn(bytes, 32, nullptr), BN_bin2bn(bytes + 32, 32, nullptr));
        std::string der(80, '\0');
        unsigned char* end = kurier::detail::writable_data(der);
        der.resize(static_cast<std::size_t>(i2d_ECDSA_SIG(both.get(), &end)));
        return der;
    }
};

}  // namespace sign_in_tests
