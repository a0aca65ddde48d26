#pragma once

#include <krb5.h>  // Only for the numbers of its errors.

#include <cerrno>
#include <string>
#include <string_view>

#include <kurier/detail/kerberos/library.hpp>
#include <kurier/detail/sasl/credential_cache.hpp>
#include <kurier/detail/util/failure.hpp>

// What the library's errors mean to a user.
namespace kurier::detail::kerberos {

inline constexpr std::string_view failure_label = "signing in with Kerberos failed: ";

inline bool is_temporary(const library_error& error) noexcept {
    return error.code == KRB5_KDC_UNREACH || error.code == KRB5_REALM_CANT_RESOLVE ||
           error.code == KRB5KDC_ERR_SVC_UNAVAILABLE || error.code == ENOMEM || error.code == EMFILE;
}

inline bool refuses_key(const library_error& error) noexcept {
    return error.code == KRB5KDC_ERR_PREAUTH_FAILED || error.code == KRB5KRB_AP_ERR_BAD_INTEGRITY ||
           error.code == KRB5KDC_ERR_CLIENT_REVOKED;
}

inline std::string in_words(const ticket_source& source) {
    const bool is_keytab = source.from == ticket_source::kind::keytab;
    if (source.name.empty()) return is_keytab ? "the default client keytab" : "the default ticket cache";
    return (is_keytab ? "the keytab " : "the ticket cache ") + printable(source.name);
}

inline std::string expired(const ticket_source& source) {
    if (source.from == ticket_source::kind::cache)
        return "the ticket in " + in_words(source) + " has expired: run kinit";
    return "a new ticket has already expired, so this machine's clock is too far from the KDC's";
}

/// Empty if kurier can add nothing to the library's words.
inline std::string meaning_of(const library_error& error, const ticket_source& source) {
    switch (error.code) {
        case KRB5_KDC_UNREACH:
        case KRB5_REALM_CANT_RESOLVE:
        case KRB5KDC_ERR_SVC_UNAVAILABLE: return "no KDC answers";
        case KRB5KDC_ERR_C_PRINCIPAL_UNKNOWN: return "the KDC does not know the client's principal";
        case KRB5KDC_ERR_PREAUTH_FAILED:
        case KRB5KRB_AP_ERR_BAD_INTEGRITY:
            return in_words(source) + (source.from == ticket_source::kind::keytab
                                           ? " has a wrong or outdated key"
                                           : " has a ticket that the KDC refuses");
        case KRB5KRB_AP_ERR_SKEW:
        case KRB5_KDCREP_SKEW:
        case KRB5KRB_AP_ERR_TKT_NYV: return "this machine's clock is too far from the KDC's";
        case KRB5KRB_AP_ERR_TKT_EXPIRED: return expired(source);
        default: return {};
    }
}

inline fetch_failure with_words(const std::string& meaning, const library_error& error) {
    return {meaning + " (" + printable(error.what()) + ')', is_temporary(error)};
}

inline fetch_failure login_failure(const library_error& error, const ticket_source& source) {
    if (const std::string meaning = meaning_of(error, source); !meaning.empty()) return with_words(meaning, error);
    const std::string whose = source.principal.empty() ? "" : " for " + printable(source.principal);
    if (source.from == ticket_source::kind::keytab)
        return with_words(in_words(source) + " gives no ticket" + whose, error);
    return with_words(in_words(source) + " has no ticket" + whose + ": run kinit, or name a keytab", error);
}

inline fetch_failure keytab_failure(const keytab_error& error, const ticket_source& source) {
    const std::string whose = source.principal.empty() ? "" : " for " + printable(source.principal);
    return with_words("no key" + whose + " can be read from " + in_words(source), error);
}

inline fetch_failure service_failure(const library_error& error, const ticket_source& source,
                                     const service_name& broker) {
    const std::string name = printable(broker.service + '/' + broker.host);
    if (error.code == KRB5KDC_ERR_S_PRINCIPAL_UNKNOWN) {
        return with_words("the KDC does not know the broker's principal, " + name +
                              ": check sasl.kerberos.service.name and the broker's host name",
                          error);
    }
    const std::string meaning = meaning_of(error, source);
    return with_words(meaning.empty() ? "there is no ticket for " + name : meaning, error);
}

}  // namespace kurier::detail::kerberos
