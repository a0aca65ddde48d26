#pragma once

#include <openssl/bn.h>
#include <openssl/ec.h>
#include <openssl/evp.h>

#include <cstddef>
#include <string>
#include <string_view>

#include <kurier/detail/http/http_client.hpp>
#include <kurier/detail/http/json.hpp>
#include <kurier/detail/oauth/jwt_claims.hpp>
#include <kurier/detail/sasl/base64.hpp>
#include <kurier/detail/tls/tls_store.hpp>

// JSON Web Tokens (RFC 7515 and 7519).
namespace kurier::detail {

/// A private key for RS256 or ES256.
class jwt_signer {
public:
    /// Throws `config_error`. With no `algorithm`, the key decides.
    jwt_signer(const tls_source& source, const tls_password& passphrase, std::string_view algorithm)
        : key_(read_store(source, passphrase, passphrase, tls_wanted::certificates_and_key).key) {
        if (!key_) source.refuse("holds no private key");
        if (!is_rsa() && !is_p256()) source.refuse("holds a key that is neither RSA nor on the curve P-256");
        if (!algorithm.empty() && algorithm != this->algorithm()) {
            source.refuse("holds a key for " + this->algorithm() + ", but sasl.oauthbearer.assertion.algorithm is " +
                          std::string{algorithm});
        }
    }

    std::string algorithm() const { return is_rsa() ? "RS256" : "ES256"; }

    /// `header` need not have "alg" and "typ".
    std::string token(json header, const json& claims) const {
        header["alg"] = algorithm();
        if (!header.contains("typ")) header["typ"] = "JWT";
        const std::string content = to_base64url(json_text(header)) + '.' + to_base64url(json_text(claims));
        return content + '.' + to_base64url(signature(content));
    }

private:
    bool is_rsa() const noexcept { return EVP_PKEY_base_id(key_.get()) == EVP_PKEY_RSA; }

    bool is_p256() const noexcept {
        char curve[32] = {};
        EVP_PKEY_get_group_name(key_.get(), &curve[0], sizeof curve, nullptr);
        return std::string_view{&curve[0]} == SN_X9_62_prime256v1;
    }

    static void require(bool done) {
        if (!done) throw service_error{"the assertion cannot be signed: " + take_openssl_error()};
    }

    std::string signature(std::string_view content) const {
        const openssl_ptr<EVP_MD_CTX, EVP_MD_CTX_free> context{EVP_MD_CTX_new()};
        auto size = static_cast<std::size_t>(EVP_PKEY_size(key_.get()));
        std::string bytes(size, '\0');
        require(context && EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key_.get()) == 1);
        require(EVP_DigestSign(context.get(), writable_data(bytes), &size, unsigned_data(content), content.size()) ==
                1);
        bytes.resize(size);
        return is_rsa() ? bytes : side_by_side(bytes);
    }

    /// OpenSSL gives the two numbers of an ECDSA signature in DER, and a JWT has them in 32 bytes each.
    static std::string side_by_side(std::string_view der) {
        constexpr int width = 32;
        const unsigned char* at = unsigned_data(der);
        const openssl_ptr<ECDSA_SIG, ECDSA_SIG_free> numbers{
            d2i_ECDSA_SIG(nullptr, &at, static_cast<long>(der.size()))};
        require(numbers != nullptr);
        std::string bytes(std::size_t{2} * width, '\0');
        BN_bn2binpad(ECDSA_SIG_get0_r(numbers.get()), writable_data(bytes), width);
        BN_bn2binpad(ECDSA_SIG_get0_s(numbers.get()), writable_data(bytes) + width, width);
        return bytes;
    }

    private_key_ptr key_;
};

}  // namespace kurier::detail
