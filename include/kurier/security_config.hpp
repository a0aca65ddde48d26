#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <kurier/sasl.hpp>
#include <kurier/sasl/oauth_token.hpp>

namespace kurier {

enum class security_protocol : std::uint8_t { plaintext, ssl, sasl_plaintext, sasl_ssl };

constexpr bool uses_tls(security_protocol protocol) noexcept {
    return protocol == security_protocol::ssl || protocol == security_protocol::sasl_ssl;
}

constexpr bool uses_sasl(security_protocol protocol) noexcept {
    return protocol == security_protocol::sasl_plaintext || protocol == security_protocol::sasl_ssl;
}

enum class tls_version : std::uint8_t { v1_2, v1_3 };

/// Files are read at construction, and again for a new connection once they have changed.
struct tls_config {
    std::string ca_location{};           ///< ssl.ca.location, a PEM file or a directory; none of these: system roots
    std::string ca_pem{};                ///< ssl.ca.pem, ssl.truststore.certificates
    std::string truststore_location{};   ///< ssl.truststore.location, PEM, PKCS#12 or JKS
    std::string truststore_password{};   ///< ssl.truststore.password
    std::string certificate_location{};  ///< ssl.certificate.location
    std::string certificate_pem{};       ///< ssl.certificate.pem, ssl.keystore.certificate.chain
    std::string key_location{};          ///< ssl.key.location
    std::string key_pem{};               ///< ssl.key.pem, ssl.keystore.key
    std::string key_password{};          ///< ssl.key.password
    std::string keystore_location{};     ///< ssl.keystore.location, PEM, PKCS#12 or JKS
    std::string keystore_password{};     ///< ssl.keystore.password
    bool verify_certificate = true;      ///< enable.ssl.certificate.verification
    bool verify_host = true;             ///< ssl.endpoint.identification.algorithm
    tls_version min_version = tls_version::v1_2;  ///< ssl.enabled.protocols
    tls_version max_version = tls_version::v1_3;  ///< ssl.enabled.protocols
    std::string cipher_suites{};                  ///< ssl.cipher.suites, by Java's names or OpenSSL's
    std::string curves{};                         ///< ssl.curves.list
    std::string signature_algorithms{};           ///< ssl.sigalgs.list
    std::string crl_location{};                   ///< ssl.crl.location, a file of revocation lists
};

struct sasl_config {
    using named_values = std::vector<std::pair<std::string, std::string>>;

    std::string mechanism{};        ///< sasl.mechanism
    std::string username{};         ///< sasl.username, or from sasl.jaas.config
    std::string password{};         ///< sasl.password, or from sasl.jaas.config
    bool delegation_token = false;  ///< tokenauth in sasl.jaas.config, for SCRAM

    /// Fetches tokens for OAUTHBEARER. It runs on the I/O executor, so it must hand slow work to another thread.
    std::function<void(token_request)> token_provider{};

    /// Makes a mechanism of your own, once for each producer. If set, no built-in one is used.
    std::function<std::unique_ptr<sasl_mechanism>()> custom_mechanism{};

    /// The settings of OIDC, the clouds and Kerberos, such as sasl.oauthbearer.scope, as `config::set` was given them.
    /// The authenticator that needs them reads and checks them.
    named_values options{};
    named_values jaas_options{};  ///< The same for the options in sasl.jaas.config, such as clientId
};

}  // namespace kurier
