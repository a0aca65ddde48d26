#pragma once

#include <fcntl.h>
#include <krb5.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <kurier/detail/kerberos/exit_gate.hpp>
#include <kurier/detail/kerberos/gss_calls.hpp>
#include <kurier/detail/kerberos/library.hpp>

namespace kurier::detail::kerberos {

class mit_context final : public security_context {
public:
    mit_context(std::string exported, const service_name& broker)
        : exported_(std::move(exported)), target_(broker.service + '@' + broker.host) {}

    progress initiate(std::string_view token) override {
        const exit_gate gate;
        return initiate(token.empty() ? gss::import_credential(exported_) : gss::credential{}, token);
    }

    std::string unwrap(std::string_view token) override {
        const exit_gate gate;
        gss_buffer_desc given = gss::view_of(token);
        gss::buffer message;
        gss::call(gss_unwrap, context_.get(), &given, message.place(), nullptr, nullptr);
        return gss::text_of(message);
    }

    std::string wrap(std::string_view message) override {
        const exit_gate gate;
        gss_buffer_desc given = gss::view_of(message);
        gss::buffer token;
        gss::call(gss_wrap, context_.get(), 0, gss_qop_t{GSS_C_QOP_DEFAULT}, &given, nullptr, token.place());
        return gss::text_of(token);
    }

    /// Only the first call needs `held`, and adds the broker's ticket to it if that is missing.
    progress initiate(const gss::credential& held, std::string_view token) {
        constexpr OM_uint32 wanted = GSS_C_MUTUAL_FLAG | GSS_C_SEQUENCE_FLAG | GSS_C_INTEG_FLAG;
        const gss::name target = gss::import_name(target_, GSS_C_NT_HOSTBASED_SERVICE);
        gss_buffer_desc given = gss::view_of(token);
        gss::buffer next;
        OM_uint32 flags = 0;
        const OM_uint32 status =
            gss::call(gss_init_sec_context, held.get(), context_.place(), target.get(), gss_mech_krb5, wanted, 0U,
                      nullptr, &given, nullptr, next.place(), &flags, &seconds_left_);
        return {gss::text_of(next), (status & GSS_S_CONTINUE_NEEDED) == 0, (flags & GSS_C_MUTUAL_FLAG) != 0};
    }

    /// Of the broker's ticket.
    OM_uint32 seconds_left() const noexcept { return seconds_left_; }

private:
    std::string exported_;
    std::string target_;
    gss::context context_;
    OM_uint32 seconds_left_ = 0;
};

/// MIT Kerberos, through GSSAPI alone.
class mit_library final : public library {
public:
    instant now() override { return instant::now(); }

    tickets log_in(const ticket_source& source) override {
        const exit_gate gate;
        return source.from == ticket_source::kind::keytab ? from_keytab(source) : from_cache(source);
    }

    tickets with_ticket_for(const tickets& granting, const service_name& broker) override {
        const exit_gate gate;
        const gss::credential held = gss::import_credential(granting.bytes);
        mit_context unsent{{}, broker};
        unsent.initiate(held, {});
        return {gss::export_credential(held), end_in(unsent.seconds_left())};
    }

    std::unique_ptr<security_context> context(const tickets& held, const service_name& broker) override {
        return std::make_unique<mit_context>(held.bytes, broker);
    }

private:
    /// A keytab or a cache that nothing writes to.
    static constexpr const char* nothing = "MEMORY:kurier-nothing";
    /// KG_EMPTY_CCACHE, which is in no installed header.
    static constexpr std::int32_t empty_cache = 39'756'044;

    // The address tells apart the copies of this code that shared libraries may have.
    static std::string new_cache_name() {
        static std::atomic<std::uint64_t> count{0};
        return "MEMORY:kurier-" + std::to_string(reinterpret_cast<std::uintptr_t>(&count)) + '-' +
               std::to_string(++count);
    }

    // The library counts whole seconds, and one may have begun since it looked.
    timestamp end_in(OM_uint32 seconds) {
        return std::chrono::floor<std::chrono::seconds>(now().wall) + std::chrono::seconds{std::int64_t{seconds} - 1};
    }

    tickets tickets_of(const gss::acquired& got) {
        return {gss::export_credential(got.handle), end_in(got.seconds_left), gss::principal_of(got.handle)};
    }

    // A client is only told that it has no tickets. An acceptor hears more, but leaks if it names a principal.
    static std::string fault_of(const std::string& keytab) try {
        if (keytab.empty()) return "KRB5_CLIENT_KTNAME names it";
        const std::string path = keytab.substr(keytab.starts_with("FILE:") ? 5 : 0);
        const bool is_file = path.starts_with('/') || !settings::contains(path, ':');
        if (is_file && faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) != 0) {
            return std::generic_category().message(errno);
        }
        gss::acquire({}, {{"keytab", keytab.c_str()}}, GSS_C_ACCEPT);
        return "it has keys only for other principals";
    } catch (const library_error& error) {
        return error.what();
    }

    // With no principal named, librdkafka's comes before the keytab's first.
    tickets from_keytab(const ticket_source& source) {
        if (source.principal.empty() && !takes_first_principal_) {
            try {
                return from_keytab(source.name, std::string{usual_principal});
            } catch (const keytab_error&) {
                tickets made = from_keytab(source.name, {});
                takes_first_principal_ = true;
                return made;
            }
        }
        return from_keytab(source.name, source.principal);
    }

    tickets from_keytab(const std::string& keytab, const std::string& principal) try {
        const gss::acquired got =
            gss::acquire(principal, {{"client_keytab", keytab.c_str()}, {"ccache", scratch_.c_str()}});
        tickets made = tickets_of(got);
        if (!empty_scratch(keytab, principal)) scratch_ = new_cache_name();
        return made;
    } catch (const library_error& error) {
        if (error.code == KRB5_FCC_NOFILE || error.code == empty_cache) throw keytab_error{fault_of(keytab)};
        throw;
    }

    // While a cache has a ticket, the library renews it when it sees fit and hides any failure. GSSAPI has no call that
    // destroys a cache, but it can overwrite one with a credential that has no ticket yet, as IAKERB's have not since
    // release 1.19. Acquiring that contacts nobody.
    bool empty_scratch(const std::string& keytab, const std::string& principal) const try {
        const gss::acquired blank = gss::acquire(principal, {{"client_keytab", keytab.c_str()}, {"ccache", nothing}},
                                                 GSS_C_INITIATE, gss_mech_iakerb);
        if (blank.seconds_left != 0) return false;
        gss::store(blank.handle, scratch_, gss_mech_iakerb);
        return true;
    } catch (const library_error&) {
        return false;
    }

    // The tickets are copied, since kinit drops those for the brokers when it writes. Copying needs no KDC, so one
    // cache in between serves all producers.
    tickets from_cache(const ticket_source& source) {
        // With the default cache goes the default client keytab, as in any program.
        const gss::acquired found = gss::acquire(
            source.principal, {{"ccache", source.name.c_str()}, {"client_keytab", source.name.empty() ? "" : nothing}});
        if (found.seconds_left == 0) return {};

        struct passage {
            std::mutex mutex;
            std::string cache = new_cache_name();
        };
        static passage& shared = *new passage;  // A static producer may need it at exit.
        const std::lock_guard lock{shared.mutex};
        gss::store(found.handle, shared.cache);
        const gss::acquired copy = gss::acquire({}, {{"ccache", shared.cache.c_str()}, {"client_keytab", nothing}});
        return tickets_of(copy);
    }

    std::string scratch_ = new_cache_name();  ///< Where a login from a keytab leaves its ticket.
    bool takes_first_principal_ = false;
};

}  // namespace kurier::detail::kerberos
