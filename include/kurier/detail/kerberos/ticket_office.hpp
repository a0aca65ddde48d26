#pragma once

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>

#include <kurier/detail/kerberos/causes.hpp>
#include <kurier/detail/kerberos/library.hpp>

namespace kurier::detail::kerberos {

/// Gets the ticket for a broker, and decides when that takes a new login. It waits as its library does.
class ticket_office {
public:
    using answer = std::variant<tickets, fetch_failure>;

    ticket_office(std::shared_ptr<library> calls, login wanted) : calls_(std::move(calls)), login_(std::move(wanted)) {}

    /// Requests that stood in line behind a failure that concerns them all share it, so many brokers do not multiply
    /// the
    /// wait for a silent KDC.
    answer ticket_for(const std::string& host, time_point asked_at) {
        if (setback_ && asked_at < setback_->at) return setback_->why;
        if (!granted_ || calls_->now().wall >= granted_->stale_at) {
            const std::optional<fetch_failure> why = log_in();
            if (why && (why->temporary || !last_grant_can_serve(host))) return remember(*why);
        }
        const service_name broker{login_.service, host};
        try {
            tickets made = calls_->with_ticket_for(granted_->held, broker);
            granted_->served.insert(host);
            return made;
        } catch (const library_error& error) {
            fetch_failure why = service_failure(error, granted_->source, broker);
            if (why.temporary) return remember(std::move(why));
            if (error.code != KRB5KDC_ERR_S_PRINCIPAL_UNKNOWN) granted_.reset();  // It may have been revoked.
            return why;
        }
    }

private:
    struct grant {
        tickets held;
        ticket_source source;
        timestamp stale_at;
        std::set<std::string> served{};
    };

    struct setback {
        fetch_failure why;
        time_point at;
    };

    // A ticket that it has given once would end no later a second time.
    bool last_grant_can_serve(const std::string& host) const {
        return granted_ && calls_->now().wall < granted_->held.expires_at && !granted_->served.contains(host);
    }

    // A KDC may lock an account after a few wrong keys, so all brokers share one slow backoff for those.
    fetch_failure note_refused_key(fetch_failure why) {
        constexpr std::chrono::seconds longest{60};
        key_pause_ = refused_key_ ? std::min(4 * key_pause_, longest) : std::chrono::seconds{1};
        refused_key_ = {why, calls_->now().steady + key_pause_};
        return why;
    }

    fetch_failure remember(fetch_failure why) {
        setback_ = {why, calls_->now().steady};
        return why;
    }

    std::optional<fetch_failure> log_in() {
        fetch_failure all;
        for (const ticket_source& source : login_.sources) {
            const std::optional<fetch_failure> why = log_in_from(source);
            if (!why) return std::nullopt;
            all.reason += (all.reason.empty() ? "" : "; and ") + why->reason;
            all.temporary = why->temporary;
            if (all.temporary) break;  // The next source would need the same KDC.
        }
        return all;
    }

    // A broker's ticket ends no later than the one that granted it, so that must have much of its life left. A cache is
    // read each time, since another program renews it.
    std::optional<fetch_failure> log_in_from(const ticket_source& source) try {
        const bool from_keytab = source.from == ticket_source::kind::keytab;
        if (from_keytab && refused_key_ && calls_->now().steady < refused_key_->at) return refused_key_->why;
        tickets held = calls_->log_in(source);
        if (from_keytab) refused_key_.reset();
        const timestamp now = calls_->now().wall;
        if (held.expires_at <= now) return fetch_failure{expired(source)};

        // The producer stays who it first was, whatever is later put into the keytab or the cache.
        for (ticket_source& each : login_.sources) {
            if (each.principal.empty()) each.principal = held.principal;
        }
        const timestamp stale_at = from_keytab ? now + (held.expires_at - now) / 2 : timestamp::min();
        granted_ = {std::move(held), source, stale_at};
        return std::nullopt;
    } catch (const keytab_error& error) {
        return keytab_failure(error, source);
    } catch (const library_error& error) {
        fetch_failure why = login_failure(error, source);
        return source.from == ticket_source::kind::keytab && refuses_key(error) ? note_refused_key(std::move(why))
                                                                                : why;
    }

    std::shared_ptr<library> calls_;
    login login_;
    std::optional<grant> granted_;
    std::optional<setback> setback_;
    std::optional<setback> refused_key_;  ///< With the time of the next try.
    std::chrono::seconds key_pause_{};
};

}  // namespace kurier::detail::kerberos
