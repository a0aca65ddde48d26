#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/sign_in/options.hpp>
#include <kurier/detail/util/warn.hpp>

// What the settings of either dialect say about Kerberos.
namespace kurier::detail::kerberos {

/// librdkafka's default for sasl.kerberos.principal.
inline constexpr std::string_view usual_principal = "kafkaclient";

/// Where the ticket-granting ticket comes from.
struct ticket_source {
    enum class kind : std::uint8_t { keytab, cache };

    kind from = kind::cache;
    std::string name{};       ///< Empty for the library's default.
    std::string principal{};  ///< Empty for the one that it holds.

    bool operator==(const ticket_source&) const = default;
};

struct login {
    std::string service{};
    std::vector<ticket_source> sources{};  ///< One or two, to be tried in this order.
};

/// Functions throw `config_error`.
class login_reader {
public:
    explicit login_reader(const config& given) noexcept : options_(given.sasl), given_(&given) {}

    login read() const {
        options_.allow_jaas_options(
            "serviceName principal useKeyTab keyTab useTicketCache ticketCache renewTGT renewTicket storeKey storekey "
            "doNotPrompt refreshKrb5Config debug client isInitiator useFirstPass tryFirstPass storePass clearPass",
            "Kerberos");
        login found{service(), sources()};
        check_command(found);
        if (!given_->sasl.username.empty() || !given_->sasl.password.empty()) {
            warn(given_->log, "the SASL user name and password are unused: Kerberos takes a keytab or a ticket cache");
        }
        const bool wants_renewal = options_.flag("renewTGT", false) || options_.flag("renewTicket", false);
        if (wants_renewal && found.sources.size() == 1 && found.sources[0].from == ticket_source::kind::cache) {
            warn(given_->log,
                 "renewTGT and renewTicket have no effect: keep the ticket cache fresh with krenew, k5start or kinit, "
                 "or use a keytab");
        }
        return found;
    }

private:
    // Without the keytab that only the command names, whoever owns the default cache would sign in.
    void check_command(const login& found) const {
        const std::string command = options_.text("sasl.kerberos.kinit.cmd");
        if (command.empty()) return;
        const std::vector<std::string_view> words = settings::split(command, settings::blanks);
        const bool has_own_keytab = std::any_of(words.begin(), words.end(),
                                                [](std::string_view word) { return word == "-t" || word == "-kt"; }) &&
                                    command.find("%{sasl.kerberos.keytab}") == settings::nowhere;
        if (has_own_keytab && found.sources == std::vector{ticket_source{.principal = found.sources[0].principal}}) {
            settings::refuse(
                {"sasl.kerberos.kinit.cmd names a keytab, but kurier runs no command: set sasl.kerberos.keytab and "
                 "sasl.kerberos.principal"});
        }
        warn(given_->log, "sasl.kerberos.kinit.cmd is not run: kurier reads the keytab or the ticket cache itself");
    }

    std::string text(std::string_view names) const {
        const settings::setting found = options_.find(names);
        if (settings::contains(found.value, '\0')) settings::refuse({found.name, " must not hold a NUL byte"});
        if (settings::runs_into_secret(found.value)) settings::refuse({found.name, " runs into another setting"});
        return std::string{found.value};
    }

    // Java takes "file:" in either case, and MIT only in capitals.
    std::string file(std::string_view names) const {
        std::string name = text(names);
        if (name.starts_with("file:")) name.replace(0, 4, "FILE");
        return name;
    }

    std::string service() const {
        constexpr std::string_view names = "sasl.kerberos.service.name serviceName";
        const std::string name = text(names);
        const std::string in_jaas = text("serviceName");
        if (!in_jaas.empty() && in_jaas != name) {
            settings::refuse({"serviceName in sasl.jaas.config contradicts sasl.kerberos.service.name: remove one"});
        }
        if (name.find_first_of("/@") != settings::nowhere) {
            settings::refuse({options_.find(names).name,
                              " must be only the first part of the brokers' principal, without /HOST or @REALM"});
        }
        return name.empty() ? "kafka" : name;
    }

    std::string keytab() const {
        constexpr std::string_view names = "sasl.kerberos.keytab keyTab";
        std::string name = file(names);
        if (name.starts_with("BQIAAA")) {  // Its first bytes in base64.
            settings::refuse({options_.find(names).name, " must name a file, but holds a keytab"});
        }
        return name;
    }

    // librdkafka gives its principal only to `kinit -k`. So without a keytab its default means nothing, and the cache's
    // own principal signs in.
    std::string principal(bool has_keytab) const {
        const std::string in_jaas = text("principal");
        const bool is_default = text("sasl.kerberos.principal") == usual_principal;
        return is_default && (!has_keytab || !in_jaas.empty()) ? in_jaas : text("sasl.kerberos.principal principal");
    }

    std::vector<ticket_source> sources() const {
        const std::string keys = keytab();
        const std::string cache = file("ticketCache");
        const bool asks_for_cache = options_.flag("useTicketCache", !cache.empty());
        const bool uses_keytab =
            !text("sasl.kerberos.keytab").empty() || options_.flag("useKeyTab", !keys.empty() && !asks_for_cache);
        if (!uses_keytab && !options_.flag("useTicketCache", true)) {
            settings::refuse(
                {"sasl.jaas.config needs useKeyTab=true or useTicketCache=true: kurier asks for no password"});
        }

        const std::string who = principal(uses_keytab);
        const ticket_source from_keytab{ticket_source::kind::keytab, keys, who};
        const ticket_source from_cache{ticket_source::kind::cache, cache, who};
        if (!uses_keytab) return {from_cache};
        if (!asks_for_cache) return {from_keytab};
        // Java tries the cache first. If both must give the same principal, the keytab is better, as it can renew.
        if (who.empty()) return {from_cache, from_keytab};
        return {from_keytab, from_cache};
    }

    sign_in_options options_;
    const config* given_;
};

}  // namespace kurier::detail::kerberos
