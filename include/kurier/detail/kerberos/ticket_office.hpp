#pragma once

#include <memory>
#include <optional>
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

    /// Requests that stood in line behind a failure that concerns them all share it. So many brokers neither multiply
    /// the wait for a silent KDC, nor get an account locked sooner.
    answer ticket_for(const std::string& host, time_point asked_at) {
        if (setback_ && asked_at < setback_->at) return setback_->why;
        if (!granted_ || calls_->now().wall >= granted_->stale_at) {
            if (const std::optional<fetch_failure> why = log_in()) return remember(*why);
        }

        const service_name broker{login_.service, host};
        try {
            return calls_->with_ticket_for(granted_->held, broker);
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
    };

    struct setback {
        fetch_failure why;
        time_point at;
    };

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
        tickets held = calls_->log_in(source);
        const timestamp now = calls_->now().wall;
        if (held.expires_at <= now) return fetch_failure{expired(source)};
        const bool from_keytab = source.from == ticket_source::kind::keytab;
        const timestamp stale_at = from_keytab ? now + (held.expires_at - now) / 2 : timestamp::min();
        granted_ = {std::move(held), source, stale_at};
        return std::nullopt;
    } catch (const keytab_error& error) {
        return keytab_failure(error, source);
    } catch (const library_error& error) {
        return login_failure(error, source);
    }

    std::shared_ptr<library> calls_;
    login login_;
    std::optional<grant> granted_;
    std::optional<setback> setback_;
};

}  // namespace kurier::detail::kerberos
