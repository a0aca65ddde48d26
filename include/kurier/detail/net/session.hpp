#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/net/cluster_proof.hpp>
#include <kurier/detail/net/connection.hpp>
#include <kurier/detail/util/backoff.hpp>
#include <kurier/detail/wire/error_traits.hpp>
#include <kurier/detail/wire/metadata_messages.hpp>
#include <kurier/detail/wire/produce_messages.hpp>
#include <kurier/sasl.hpp>
#include <kurier/version.hpp>

namespace kurier::detail {

/// A broker that has not answered for this long counts as stalled, and others are tried.
inline constexpr std::chrono::seconds stall_timeout{1};

/// What all of a producer's connections have in common.
struct session_context {
    const config& settings;
    network& net;
    random_source random;
    std::unique_ptr<sasl_mechanism> mechanism;
    std::int16_t min_produce_version = produce_api.min;

    cluster_proof proof{};
    bool admitted = false;  ///< Some broker has let this producer in.

    // The cluster's features, from the broker with the newest news of them.
    std::int64_t features_epoch = -1;
    std::int16_t transaction_version = 0;
};

/// What earlier connections to an address suggest for the next.
struct session_hints {
    bool probe_sasl = false;  ///< Ask whether the listener wants SASL, which would explain why it keeps hanging up.
    bool oldest_api_versions =
        false;  ///< Open with ApiVersions v0, as some servers hang up on a version that they lack.
};

/// A connection from its first byte until it is ready, and while it stays so: versions, SASL, the cluster's id
/// and re-authentication.
class session {
public:
    session(connection_id id, const node& broker, session_context& context, time_point now, time_point deadline,
            session_hints hints)
        : connection(id, broker, context.settings, context.net),
          context_(context),
          began_(now),
          deadline_(deadline),
          probe_sasl_(hints.probe_sasl),
          asking_version_(hints.oldest_api_versions ? std::int16_t{0} : first_api_versions) {}

    detail::connection connection;

    bool ready() const noexcept { return connection.open() && next_ == step::ready; }
    bool was_ready() const noexcept { return replies_when_ready_ > 0; }

    /// Whether the broker has answered a real request.
    bool served() const noexcept { return was_ready() && connection.replies() > replies_when_ready_; }

    bool can_send(time_point now) const noexcept {
        if (idempotent_ && connection.in_flight() >= remembered_batches) return false;
        return ready() && connection.can_write(now) &&
               std::cmp_less(connection.in_flight(), context_.settings.max_in_flight);
    }

    /// Whether it has connected, and the broker has not said what it speaks.
    bool negotiating() const noexcept { return next_ != step::connect && offered_.empty(); }

    time_point deadline() const noexcept {
        return std::min(connection.deadline(), next_ == step::ready ? never : deadline_);
    }

    /// Whether the broker belongs to a cluster that the metadata does not know yet. It must get no records.
    bool foreign() const noexcept { return other_cluster_ && other_cluster_ != context_.proof.cluster_id; }

    /// From when on the broker counts as not answering.
    time_point stalls_at() const noexcept {
        const time_point since = was_ready() ? connection.waiting_since() : began_;
        return since == never ? never : since + stall_timeout;
    }

    /// The newest version that both sides speak, up to `cap`.
    std::optional<std::int16_t> version(const api& kind, std::int16_t cap = INT16_MAX) const noexcept {
        const auto offered = std::ranges::find(offered_, kind.key, &api_range::key);
        if (offered == offered_.end()) return std::nullopt;
        const std::int16_t newest = std::min({offered->max, kind.max, cap});
        return newest >= std::max(offered->min, kind.min) ? std::optional{newest} : std::nullopt;
    }

    void on_connected() noexcept {
        if (next_ != step::connect) return;
        connection.debug(debug_area::connections, [] { return "has accepted the connection"; });
        next_ = step::negotiate;
    }

    void on_disconnected(error_code error, std::string_view cause, time_point now) noexcept {
        const bool lasting = error.category() == client_category() && error != errc::connection_failed;
        if (lasting) {
            connection.close_refused(error, ": ", now, cause);
            return;
        }
        const char* doing = next_ == step::connect ? "could not be reached: "
                            : was_ready()          ? "was disconnected: "
                                                   : "hung up during the handshake: ";
        connection.close(errc::connection_failed, doing, now, cause);
    }

    /// If this throws, the connection must be closed.
    void poll(poll_context& timing) {
        connection.poll(timing);
        if (!foreign()) other_cluster_.reset();
        if (ready() && foreign() && timing.reached(deadline_))
            connection.close(errc::connection_failed, "belongs to another cluster, " + printable(*other_cluster_),
                             timing.now());
        if (ready() && timing.reached(authenticate_at_)) {  // KIP-368
            next_ = step::choose_mechanism;
            deadline_ = after(timing.now(), context_.settings.request_timeout + context_.settings.connect_timeout);
        }
        if (!connection.open() || next_ == step::ready) return;
        if (timing.reached(deadline_)) {
            connection.close(errc::connection_failed, overdue(), timing.now());
            return;
        }
        if (next_ == step::authenticate && connection.can_write(timing.now())) authenticate(timing);
        if (!connection.can_write(timing.now())) return;
        if (next_ == step::negotiate) {
            negotiate(timing.now());
        } else if (next_ == step::choose_mechanism) {
            choose_mechanism(timing.now());
        } else if (next_ == step::identify) {
            identify(timing.now());
        }
    }

private:
    // Version 4 adds nothing that a producer needs, and some servers hang up on it.
    static constexpr std::int16_t first_api_versions = 3;

    enum class step : std::uint8_t { connect, negotiate, choose_mechanism, authenticate, identify, await_reply, ready };

    const char* overdue() const noexcept {
        if (next_ == step::connect) return "could not be reached in time";
        return next_ == step::authenticate ? "was waiting for SASL credentials, which did not come in time"
                                           : "accepted the connection, but did not answer in time";
    }

    template <class Reply, class Request>
    void ask(const Request& request, std::int16_t at_version, time_point now,
             void (session::*then)(Reply&, time_point)) {
        next_ = step::await_reply;
        connection.ask<Reply>(request, at_version, now, [this, then](Reply* reply, const failure&, time_point later) {
            if (reply != nullptr) (this->*then)(*reply, later);
        });
    }

    void negotiate(time_point now) {
        ask(api_versions_request{"kurier", std::string{kurier::version}}, asking_version_, now, &session::on_versions);
    }

    void on_versions(api_versions_reply& reply, time_point now) {
        offered_ = std::move(reply.apis);
        if (reply.error == broker_errc::unsupported_version && asking_version_ > 0) {
            asking_version_ = 0;
            next_ = step::negotiate;
            return;
        }
        if (reply.error != broker_errc::none) {
            connection.close(reply.error, "answered ApiVersions with " + describe(reply.error), now);
            return;
        }
        connection.debug(debug_area::connections, [this] { return "speaks " + versions_in_words(); });
        if (!version(metadata_api) || version(produce_api).value_or(-1) < context_.min_produce_version) {
            const std::string needed =
                "Produce " + std::to_string(context_.min_produce_version) + " to " + std::to_string(produce_api.max);
            connection.close_refused(errc::unsupported_broker,
                                     "offers no version of " + (version(metadata_api) ? needed + ", as this codec needs"
                                                                                      : "Metadata that kurier speaks"),
                                     now);
            return;
        }
        if (reply.features && reply.features_epoch.value_or(-1) >= context_.features_epoch) {
            const auto found = std::ranges::find(*reply.features, "transaction.version", &finalized_feature::name);
            context_.features_epoch = reply.features_epoch.value_or(-1);
            context_.transaction_version = found != reply.features->end() ? found->max_level : std::int16_t{0};
        }
        if (context_.mechanism || (probe_sasl_ && version(sasl_handshake_api))) {
            next_ = step::choose_mechanism;
        } else {
            on_admitted();
        }
    }

    std::string versions_in_words() const {
        std::string words;
        for (const api* kind : {&produce_api, &metadata_api, &init_producer_id_api, &find_coordinator_api, &end_txn_api,
                                &create_topics_api, &sasl_authenticate_api}) {
            const auto offered = std::ranges::find(offered_, kind->key, &api_range::key);
            if (offered == offered_.end()) continue;
            const std::optional<std::int16_t> common = version(*kind);
            words.append(words.empty() ? "" : ", ")
                .append(kind->name)
                .append(common ? " v" + std::to_string(*common) : "");
            words += " (offers " + std::to_string(offered->min) + " to " + std::to_string(offered->max) + ')';
        }
        return words;
    }

    void choose_mechanism(time_point now) {
        if (context_.mechanism && (!version(sasl_handshake_api) || !version(sasl_authenticate_api))) {
            connection.close_refused(errc::protocol_mismatch, "offers no SASL", now);
            return;
        }
        ask(sasl_handshake_request{context_.mechanism ? std::string{context_.mechanism->name()} : ""},
            sasl_handshake_api.max, now, &session::on_mechanism);
    }

    void on_mechanism(sasl_handshake_reply& reply, time_point now) {
        std::string enabled;
        for (const std::string& name : reply.mechanisms) enabled += (enabled.empty() ? "it has " : ", ") + name;
        if (!context_.mechanism) {
            if (reply.error != broker_errc::unsupported_sasl_mechanism) {
                on_admitted();
                return;
            }
            connection.close_refused(
                errc::protocol_mismatch,
                "needs SASL: set security.protocol to SASL_PLAINTEXT or SASL_SSL (" + printable(enabled) + ')', now);
            return;
        }
        if (reply.error == broker_errc::illegal_sasl_state && !was_ready()) {
            connection.close_refused(errc::protocol_mismatch,
                                     "does not use SASL: set security.protocol to PLAINTEXT or SSL", now);
            return;
        }
        if (reply.error != broker_errc::none) {
            connection.close_refused(
                reply.error,
                "answered " + std::string{context_.mechanism->name()} + " with " + describe(reply.error, enabled), now);
            return;
        }
        exchange_.reset();
        answer_.clear();
        lifetime_ms_ = 0;
        authenticating_since_ = now;
        next_ = step::authenticate;
    }

    void authenticate(poll_context& timing) {
        sasl_step result = sasl_step::fail(errc::sasl_no_credentials, "the SASL mechanism threw an exception");
        try {
            if (!exchange_) exchange_ = context_.mechanism->start({connection.broker.host, connection.broker.port});
            if (exchange_) result = exchange_->step(answer_, timing.clock());
        } catch (const std::bad_alloc&) {
            throw;
        } catch (...) {  // Its text may hold a secret, so `result` stays as it is.
        }
        switch (result.next) {
            case sasl_step::kind::wait: return;
            case sasl_step::kind::send:
                ask(sasl_authenticate_request{{.head = as_bytes(result.text)}},
                    version(sasl_authenticate_api).value_or(0), timing.now(), &session::on_answer);
                return;
            case sasl_step::kind::failed:
                give_up(result.error ? result.error : errc::sasl_no_credentials, ": " + result.text,
                        result.error == errc::connection_failed, timing.now());
                return;
            case sasl_step::kind::done: break;
        }
        exchange_.reset();
        connection.debug(debug_area::connections, [this] {
            return "has signed this producer in with " + printable(context_.mechanism->name()) +
                   (lifetime_ms_ > 0 ? ", for " + std::to_string(lifetime_ms_) + " ms" : "");
        });

        // The broker allows one re-authentication a second, and closes the connection if it comes late.
        const std::chrono::duration<double, std::milli> lifetime{lifetime_ms_};
        const double share_used = 0.75 + static_cast<double>(context_.random.below(100)) / 1000;
        authenticate_at_ = lifetime_ms_ > 0 ? std::max(after(authenticating_since_, lifetime * share_used),
                                                       timing.now() + stall_timeout)
                                            : never;
        timing.wake_by(authenticate_at_);
        on_admitted();
    }

    void give_up(error_code error, std::string_view problem, bool temporary, time_point now) noexcept {
        if (temporary) {
            connection.close(error, problem, now);
        } else {
            connection.close_refused(error, problem, now);
        }
    }

    void on_answer(sasl_authenticate_reply& reply, time_point now) {
        if (reply.error != broker_errc::none) {
            bool temporary = false;
            invoke_noexcept([&] { temporary = exchange_->on_refused(reply.message.value_or(""), now); });
            give_up(reply.error, "answered with " + describe(reply.error, reply.message), temporary, now);
            return;
        }
        answer_ = as_text(reply.token.body);
        lifetime_ms_ = reply.session_lifetime_ms;
        next_ = step::authenticate;
    }

    // A cluster that has replaced ours gives out the same producer ids again, and would mistake our batches and
    // another producer's for each other. So it is looked at before anything is sent.
    void on_admitted() noexcept {
        if (was_ready() || !idempotent_) {
            become_ready();
            return;
        }
        next_ = step::identify;
    }

    void identify(time_point now) {
        if (const std::optional<metadata_request> question = context_.proof.question()) {
            ask(*question, version(metadata_api).value_or(metadata_api.min), now, &session::on_identity);
            return;
        }
        context_.proof.judge({});
        become_ready();
    }

    void on_identity(metadata_reply& reply, time_point /*now*/) {
        if (context_.proof.cluster_id) other_cluster_ = std::move(reply.cluster_id);
        context_.proof.judge(reply.topics);
        become_ready();
    }

    void become_ready() noexcept {
        next_ = step::ready;
        if (was_ready()) return;
        replies_when_ready_ = connection.replies();
        connection.debug(debug_area::connections, [] { return "is ready"; });
        context_.net.on_ready(connection.id());
    }

    session_context& context_;
    const time_point began_;
    time_point deadline_;
    const bool probe_sasl_;
    const bool idempotent_ = context_.settings.idempotent();
    std::int16_t asking_version_;
    step next_ = step::connect;
    std::vector<api_range> offered_;
    std::uint64_t replies_when_ready_ = 0;
    std::optional<std::string> other_cluster_;

    std::unique_ptr<sasl_exchange> exchange_;
    std::string answer_;
    std::int64_t lifetime_ms_ = 0;
    time_point authenticating_since_{};
    time_point authenticate_at_ = never;
};

}  // namespace kurier::detail
