#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/cluster.hpp>
#include <kurier/detail/net/session.hpp>
#include <kurier/stats.hpp>

namespace kurier::detail {

inline bool same_address(const node& a, const node& b) noexcept { return a.port == b.port && a.host == b.host; }

/// A connection that ended without being asked to.
struct disconnection {
    const node& broker;
    failure why;
    log_level level;
    bool refused;   ///< By TLS, SASL or protocol, and nothing suggests that another try would end otherwise.
    bool harmless;  ///< It had worked, and nothing was under way.

    /// Whether the broker would not take this producer's credentials, or it had none to give.
    bool failed_login() const noexcept {
        const error_code error = why.error;
        return error == broker_errc::sasl_authentication_failed || error == broker_errc::unsupported_sasl_mechanism ||
               error == broker_errc::illegal_sasl_state || error == errc::sasl_server_unverified ||
               error == errc::sasl_no_credentials || error == errc::tls_client_rejected;
    }
};

/// All connections of a producer: one per address, with backoff between attempts, and the choice of a broker for
/// requests that any can answer. Going by address lets a bootstrap connection carry on as its broker's.
class network_client {
public:
    network_client(session_context context, const cluster& bootstrap)
        : context_(std::move(context)), bootstrap_(bootstrap.nodes().begin(), bootstrap.nodes().end()) {}

    session_context& context() noexcept { return context_; }
    const std::vector<node>& bootstrap_servers() const noexcept { return bootstrap_; }

    session* find(connection_id id) noexcept {
        const auto found = sessions_.find(id);
        return found != sessions_.end() ? &found->second : nullptr;
    }

    /// The open connection to that address, ready or not.
    session* session_to(const node& broker) noexcept {
        const auto found = peers_.find(broker);
        return found != peers_.end() && found->second.current != nullptr && found->second.current->connection.open()
                   ? found->second.current
                   : nullptr;
    }

    /// Whether the last attempt failed, and none has succeeded since.
    bool down(const node& broker) const noexcept {
        const auto found = peers_.find(broker);
        return found != peers_.end() && found->second.last_failure;
    }

    /// Whether the cluster still lists a broker at that address.
    bool member(const node& broker) const noexcept {
        const auto found = peers_.find(broker);
        return found != peers_.end() && found->second.member;
    }

    /// Connects, unless there is a connection or the backoff has not passed. True if it did.
    bool connect(const node& broker, poll_context& timing) {
        peer& target = peers_[broker];
        if (target.current != nullptr || !timing.reached(target.retry_at)) return false;
        const connection_id id = ++last_id_;
        const backoff limit{context_.settings.connect_timeout, context_.settings.connect_timeout_max};
        const time_point deadline = limit.after_failures(timing.now(), target.failures + 1, context_.random);
        // A proxy whose broker is away hangs up too, so the old ApiVersions has only every third try.
        const session_hints hints{.probe_sasl = target.hang_ups >= 2,
                                  .oldest_api_versions = target.unanswered_api_versions % 3 == 2};
        session& opened = sessions_.try_emplace(id, id, broker, context_, timing.now(), deadline, hints).first->second;
        try {
            context_.net.connect(id, broker);
        } catch (...) {
            sessions_.erase(id);
            throw;
        }
        opened.connection.debug(debug_area::connections,
                                [id] { return "is being dialled, as connection " + std::to_string(id); });
        target.current = &opened;
        target.last_tried = id;
        timing.wake_by(std::min(deadline, target.current->stalls_at()));
        return true;
    }

    /// A connection that can take a request now, or else null, with one on its way. Brokers that answer come first,
    /// then the bootstrap list (KIP-899), and only then those that are stalled or to `avoid`.
    session* any_broker(poll_context& timing, const node* avoid = nullptr) {
        session* best = nullptr;
        session* last_resort = nullptr;
        const node* untried = nullptr;
        bool connecting = false;
        for (const node* each : candidates(timing.now())) {
            const bool avoided = avoid != nullptr && same_address(*each, *avoid);
            session* open = session_to(*each);
            if (open == nullptr) {
                if (timing.reached(peers_[*each].retry_at) &&
                    (untried == nullptr || place_in_line(*each) < place_in_line(*untried)))
                    untried = each;
            } else if (timing.reached(open->stalls_at()) || (avoided && open->ready())) {
                if (open->can_send(timing.now()) && !open->connection.awaits(metadata_api)) last_resort = open;
            } else if (!open->ready()) {
                connecting = true;
            } else if (best == nullptr || load(*open, timing.now()) < load(*best, timing.now())) {
                best = open;
            }
        }
        if (best != nullptr) return best->can_send(timing.now()) ? best : nullptr;
        if (connecting) return nullptr;
        const bool promising = untried != nullptr && !down(*untried);
        if (untried != nullptr && (promising || last_resort == nullptr)) connect(*untried, timing);
        return promising ? nullptr : last_resort;
    }

    /// Whether some broker has answered on a connection that is still open.
    bool in_touch() const noexcept {
        return std::ranges::any_of(sessions_,
                                   [](const auto& entry) { return entry.second.ready() && entry.second.served(); });
    }

    /// A refusal, if no broker is left that has not refused or failed.
    failure refusal_by_all() const noexcept {
        failure found;
        for (const node& each : members_.empty() ? bootstrap_ : members_) {
            const auto state = peers_.find(each);
            if (state == peers_.end() || !state->second.last_failure) return {};
            if (state->second.refused) found = state->second.last_failure;
        }
        return found;
    }

    connection_state state_of(const node& broker) const noexcept {
        const auto found = peers_.find(broker);
        return found != peers_.end() ? found->second.state() : connection_state::idle;
    }

    /// True once after `state_of` some address, or the list of brokers, has changed.
    bool take_changed() noexcept { return std::exchange(changed_, false); }

    /// The last failure, if every broker has been tried in vain since one last answered.
    failure outage() const noexcept {
        if (in_touch()) return {};
        const auto failed_since = [this](const node& broker) {
            return state_of(broker) == connection_state::down &&
                   peers_.find(broker)->second.last_failed > tried_while_in_touch_;
        };
        const bool tries_bootstrap = members_.empty() || context_.settings.rebootstrap;
        const bool all_failed = std::ranges::all_of(members_, failed_since) &&
                                (!tries_bootstrap || std::ranges::all_of(bootstrap_, failed_since));
        return all_failed ? last_failure_ : refusal_by_all();
    }

    void update_nodes(const cluster& snapshot) {
        changed_ = true;
        rebootstrapping_ = false;
        members_ = std::vector<node>(snapshot.nodes().begin(), snapshot.nodes().end());
        for (auto& entry : peers_) entry.second.member = false;
        for (const node& broker : members_) {
            peer& state = peers_[broker];
            state.member = true;
            if (state.current != nullptr) state.current->connection.broker = broker;
        }
        std::erase_if(peers_, [&](const auto& entry) {
            const auto listed = [&](const node& each) { return same_address(each, entry.first); };
            return !entry.second.member && entry.second.current == nullptr && std::ranges::none_of(bootstrap_, listed);
        });
    }

    /// Drops every connection and starts from the bootstrap list (KIP-1102).
    void rebootstrap(time_point now) noexcept {
        rebootstrapping_ = true;
        close_all(errc::connection_failed, "was left, to start again from bootstrap.servers", now);
    }

    void close_all(error_code error, std::string_view why, time_point now) noexcept {
        for (auto& entry : peers_) hang_up(entry.second, error, why, now);
    }

    /// Moves handshakes on, keeps deadlines, and calls `on_ended` for each connection that ended.
    template <class OnEnded>
    void poll(poll_context& timing, OnEnded on_ended) noexcept {
        for (auto& entry : peers_) {
            peer& state = entry.second;
            if (state.current == nullptr) continue;
            session& current = *state.current;
            if (!invoke_noexcept([&] { current.poll(timing); })) current.connection.close_for_memory(timing.now());
            if (current.ready()) state.last_failure = {};
            if (current.was_ready()) state.unanswered_api_versions = 0;
            if (current.served()) {
                state.failures = state.hang_ups = 0;
                state.has_served = true;
                if (current.connection.open()) tried_while_in_touch_ = last_id_;
            }
            context_.admitted = context_.admitted || current.served() || (current.was_ready() && context_.mechanism);
            if (!current.connection.open()) {
                on_ended(on_closed(state, timing.now()));
            } else if (current.ready() && current.connection.quiet() && timing.reached(idle_until(state))) {
                hang_up(state, errc::closed, "was idle", timing.now());
            }
        }
        sweep();
    }

    /// The earliest time at which a connection would be given up.
    time_point next_deadline() const noexcept {
        time_point first = never;
        for (const auto& entry : sessions_) {
            if (entry.second.connection.open()) first = std::min(first, entry.second.deadline());
        }
        return first;
    }

    /// Lets go of closed connections whose last write has ended.
    void sweep() noexcept {
        context_.proof.connected = std::ranges::any_of(
            sessions_, [](const auto& entry) { return entry.second.connection.open() && entry.second.was_ready(); });
        std::erase_if(sessions_, [&](const auto& entry) {
            if (entry.second.connection.open() || entry.second.connection.writing()) return false;
            const auto owner = peers_.find(entry.second.connection.broker);
            return owner == peers_.end() || owner->second.current != &entry.second;
        });
    }

    /// Plans a poll for the deadlines of requests that were sent during this one, and notes what that has changed.
    void watch(poll_context& timing) noexcept {
        for (auto& entry : peers_) {
            const connection_state state = entry.second.state();
            changed_ = std::exchange(entry.second.last_state, state) != state || changed_;
            const session* current = entry.second.current;
            if (current == nullptr || current->connection.quiet()) continue;
            timing.wake_by(current->connection.next_check());
            timing.wake_at(current->stalls_at());
        }
    }

private:
    struct peer {
        session* current = nullptr;
        failure last_failure;
        time_point retry_at = at_once;
        connection_id last_tried = 0;
        connection_id last_failed = 0;
        std::uint32_t failures = 0;
        std::uint32_t hang_ups = 0;  // In a row, at the first real request.
        std::uint32_t unanswered_api_versions = 0;
        bool has_served = false;
        bool refused = false;
        bool member = false;
        connection_state last_state = connection_state::idle;

        connection_state state() const noexcept {
            const bool open = current != nullptr && current->connection.open();
            if (open && current->was_ready()) return connection_state::connected;
            if (last_failure) return connection_state::down;
            return open ? connection_state::connecting : connection_state::idle;
        }
    };

    struct by_address {
        bool operator()(const node& a, const node& b) const noexcept {
            return a.port != b.port ? a.port < b.port : a.host < b.host;
        }
    };

    // In an order that starts anywhere.
    std::vector<const node*> candidates(time_point now) {
        const bool from_scratch = members_.empty() || rebootstrapping_;
        const std::vector<node>& first = from_scratch ? bootstrap_ : members_;
        std::vector<const node*> all;
        all.reserve(first.size());
        for (const node& each : first) all.push_back(&each);
        if (context_.settings.rebootstrap &&
            std::ranges::all_of(first, [&](const node& each) { return unresponsive(each, now); })) {
            for (const node& each : from_scratch ? members_ : bootstrap_) all.push_back(&each);
        }
        std::ranges::rotate(all, all.begin() + static_cast<std::ptrdiff_t>(context_.random.below(all.size())));
        return all;
    }

    static std::pair<bool, std::size_t> load(const session& open, time_point now) noexcept {
        return {!open.can_send(now), open.connection.in_flight()};
    }

    std::pair<bool, connection_id> place_in_line(const node& broker) {
        return {down(broker), peers_[broker].last_tried};
    }

    bool unresponsive(const node& broker, time_point now) noexcept {
        const session* open = session_to(broker);
        return down(broker) || (open != nullptr && open->stalls_at() <= now);
    }

    time_point idle_until(const peer& state) const noexcept {
        constexpr std::chrono::seconds for_strangers{2};
        const auto limit = context_.settings.connection_max_idle;
        const time_point since = state.current->connection.last_active();
        if (!state.member && !members_.empty()) return after(since, for_strangers);
        return limit.count() > 0 ? after(since, std::max<std::chrono::milliseconds>(limit, stall_timeout)) : never;
    }

    static void hang_up(peer& state, error_code error, std::string_view why, time_point now) noexcept {
        if (state.current != nullptr) std::exchange(state.current, nullptr)->connection.close(error, why, now);
    }

    // Credentials that were good may be so again: a token is renewed, a certificate replaced, a directory comes back.
    bool is_final(const peer& state, const connection& ended) const noexcept {
        const error_code error = ended.why_closed().error;
        if (!ended.refused() || error == errc::unsupported_broker) return ended.refused();
        return error == errc::protocol_mismatch ? !state.has_served : !context_.admitted;
    }

    disconnection on_closed(peer& state, time_point now) noexcept {
        const session& closed = *std::exchange(state.current, nullptr);
        const connection& ended = closed.connection;
        const bool harmless = closed.was_ready() && !ended.lost_requests() && !ended.refused();
        if (closed.was_ready() && !closed.served() && ended.why_closed().error == errc::connection_failed)
            ++state.hang_ups;
        if (closed.negotiating() && !ended.refused()) ++state.unanswered_api_versions;
        state.last_failure = harmless ? failure{} : ended.why_closed();
        state.last_failed = ended.id();
        if (!harmless) last_failure_ = state.last_failure;
        state.refused = is_final(state, ended);
        changed_ = true;
        const backoff wait{context_.settings.reconnect_backoff, context_.settings.reconnect_backoff_max};
        state.retry_at = wait.after_failures(now, ++state.failures, context_.random);
        const log_level level = ended.refused() ? log_level::error : log_level::warning;
        return {ended.broker, ended.why_closed(), harmless ? log_level::info : level, state.refused, harmless};
    }

    session_context context_;
    std::vector<node> bootstrap_;
    std::vector<node> members_;
    std::map<node, peer, by_address> peers_;
    std::map<connection_id, session> sessions_;
    failure last_failure_;
    connection_id last_id_ = 0;
    connection_id tried_while_in_touch_ = 0;  // The last attempt that began while some broker still answered.
    bool rebootstrapping_ = false;
    bool changed_ = false;
};

}  // namespace kurier::detail
