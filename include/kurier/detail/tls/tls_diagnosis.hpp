#pragma once

#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include <kurier/detail/tls/openssl.hpp>
#include <kurier/error.hpp>

// Tells failures that another attempt may cure (`errc::connection_failed`) from those that need a person.
namespace kurier::detail {

struct tls_failure {
    error_code error{};
    std::string cause{};
};

/// How far a connection got.
enum class tls_progress : std::uint8_t {
    nothing_heard,
    not_tls_heard,
    tls_heard,
    hands_shaken,  ///< Under TLS 1.3, the broker has yet to judge the client's certificate.
    data_heard,
};

/// A plaintext Kafka listener takes a TLS hello for an oversized request, and hangs up without a word. So does a proxy
/// whose broker is not up yet. Nothing tells them apart, so both are retried, and the cause names the first.
inline tls_failure explain_silence(const std::string& how) {
    return {errc::connection_failed,
            "the peer hung up on the TLS hello (" + how +
                "), as a listener without TLS does, or a proxy whose broker is down: check the port and "
                "security.protocol"};
}

inline tls_failure explain_bad_certificate(long verdict, const std::string& host) {
    const std::string cause = std::string{"TLS: "} + X509_verify_cert_error_string(verdict);
    switch (verdict) {
        case X509_V_ERR_CERT_HAS_EXPIRED:
        case X509_V_ERR_CERT_NOT_YET_VALID: return {errc::tls_certificate_expired, cause};
        case X509_V_ERR_HOSTNAME_MISMATCH:
        case X509_V_ERR_IP_ADDRESS_MISMATCH:
            return {errc::tls_wrong_host, cause + ": the certificate is not for " + host};
        case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT:
        case X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY:
        case X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE:
        case X509_V_ERR_DEPTH_ZERO_SELF_SIGNED_CERT:
        case X509_V_ERR_SELF_SIGNED_CERT_IN_CHAIN:
        case X509_V_ERR_CERT_SIGNATURE_FAILURE:
        case X509_V_ERR_CERT_UNTRUSTED:
        case X509_V_ERR_CERT_REJECTED:
            return {errc::tls_unknown_ca, cause + ": check ssl.ca.location or ssl.truststore.location"};
        case X509_V_ERR_CERT_REVOKED: return {errc::tls_handshake_failed, cause + ": the broker needs a new one"};
        case X509_V_ERR_UNABLE_TO_GET_CRL:
        case X509_V_ERR_CRL_SIGNATURE_FAILURE:
            return {errc::tls_handshake_failed,
                    cause + ": ssl.crl.location needs a list from the issuer of the broker's certificate"};
        case X509_V_ERR_CRL_HAS_EXPIRED:
        case X509_V_ERR_CRL_NOT_YET_VALID:
            return {errc::tls_handshake_failed, cause + ": renew the list in ssl.crl.location, or check the clock"};
        default: return {errc::tls_handshake_failed, cause};
    }
}

inline tls_failure explain_alert(SSL& session, int alert, const std::string& cause) {
    constexpr std::array passing{SSL_AD_INTERNAL_ERROR, SSL_AD_USER_CANCELLED, SSL_AD_BAD_RECORD_MAC};
    constexpr std::array about_certificates{SSL_AD_BAD_CERTIFICATE,     SSL_AD_UNSUPPORTED_CERTIFICATE,
                                            SSL_AD_CERTIFICATE_REVOKED, SSL_AD_CERTIFICATE_EXPIRED,
                                            SSL_AD_CERTIFICATE_UNKNOWN, SSL_AD_CERTIFICATE_REQUIRED,
                                            SSL_AD_UNKNOWN_CA,          SSL_AD_ACCESS_DENIED,
                                            SSL_AD_HANDSHAKE_FAILURE,   SSL_AD_DECRYPT_ERROR};
    const auto among = [alert](const auto& alerts) { return std::count(alerts.begin(), alerts.end(), alert) > 0; };
    // A server lists signature algorithms only when it asks for the client's certificate.
    const bool asked = SSL_get_sigalgs(&session, -1, nullptr, nullptr, nullptr, nullptr, nullptr) > 0;
    // Java asks first, and may then find that it has no certificate of its own which the client would accept.
    const bool shown = SSL_get0_peer_certificate(&session) != nullptr;

    if (among(passing)) return {errc::connection_failed, cause};
    if (!asked || !shown || !among(about_certificates)) return {errc::tls_handshake_failed, cause};
    if (SSL_get_certificate(&session) != nullptr) return {errc::tls_client_rejected, cause};
    return {errc::tls_client_rejected, cause + ": set ssl.certificate.location or ssl.keystore.location"};
}

/// For a call on `session` that has just failed, with the reason in OpenSSL's error queue.
inline tls_failure explain_tls_error(SSL& session, tls_progress progress, const std::string& host) {
    const unsigned long code = ERR_peek_last_error();
    const int reason = ERR_GET_LIB(code) == ERR_LIB_SSL ? ERR_GET_REASON(code) : 0;
    const std::string cause = "TLS: " + take_openssl_error();

    if (progress == tls_progress::data_heard) return {errc::connection_failed, cause};
    if (progress == tls_progress::not_tls_heard) {
        return {errc::protocol_mismatch,
                "the answer to the TLS hello is not TLS: check the port and security.protocol"};
    }
    if (reason == SSL_R_CERTIFICATE_VERIFY_FAILED)
        return explain_bad_certificate(SSL_get_verify_result(&session), host);
    if (reason > SSL_AD_REASON_OFFSET) return explain_alert(session, reason - SSL_AD_REASON_OFFSET, cause);
    return {progress == tls_progress::hands_shaken ? errc::connection_failed : errc::tls_handshake_failed, cause};
}

}  // namespace kurier::detail
