#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include <kurier/detail/kerberos/login.hpp>
#include <kurier/time.hpp>

// All that signing in with Kerberos asks of a library. Any call may wait, and throws `library_error`.
namespace kurier::detail::kerberos {

/// Its text is the library's, which holds no secret.
struct library_error : std::runtime_error {
    library_error(std::int32_t its_code, const std::string& words) : std::runtime_error(words), code(its_code) {}

    std::int32_t code;  ///< As in <krb5.h>.
};

/// The keytab is at fault, and no KDC has been asked.
struct keytab_error : library_error {
    explicit keytab_error(const std::string& words) : library_error(0, words) {}
};

/// A ticket cache as a value. So a failed renewal cannot spoil it, and no thread waits for another's lock on it.
struct tickets {
    std::string bytes{};  ///< Secret.
    timestamp expires_at{};
    std::string principal{};  ///< Whose they are. Only `log_in` tells.
};

/// A broker's principal, without the realm.
struct service_name {
    std::string service{};
    std::string host{};
};

/// One authentication, in the words of RFC 2743.
class security_context {
public:
    struct progress {
        std::string token{};
        bool established = false;
        bool mutual = false;  ///< Once established: whether the broker has proved who it is.
    };

    virtual ~security_context() = default;

    /// `token` is empty at first.
    virtual progress initiate(std::string_view token) = 0;
    virtual std::string unwrap(std::string_view token) = 0;
    /// Without encryption.
    virtual std::string wrap(std::string_view message) = 0;
};

/// One thread at a time calls `log_in` and `with_ticket_for`. Any may call the rest.
class library {
public:
    virtual ~library() = default;

    virtual instant now() = 0;

    /// A ticket-granting ticket: a new one from a keytab, or the one that a cache has now.
    virtual tickets log_in(const ticket_source& source) = 0;

    /// `granting`, and a ticket for the broker. They expire as that one does.
    virtual tickets with_ticket_for(const tickets& granting, const service_name& broker) = 0;

    /// Does not wait.
    virtual std::unique_ptr<security_context> context(const tickets& held, const service_name& broker) = 0;
};

}  // namespace kurier::detail::kerberos
