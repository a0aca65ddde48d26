#pragma once

#include <boost/container/deque.hpp>
#include <memory>
#include <vector>

#include <kurier/config.hpp>
#include <kurier/detail/core/batch.hpp>
#include <kurier/detail/core/turn.hpp>
#include <kurier/detail/wire/session_messages.hpp>
#include <kurier/network.hpp>

namespace kurier::detail {

/// A request that was sent. It gets one of `on_reply` and `on_failure`, and lives at least until its write has ended.
class exchange {
public:
    virtual ~exchange() = default;

    /// Returns the throttle time, or nothing if the reply cannot be read. One that needs no reply gets an empty one.
    virtual std::optional<std::int32_t> on_reply(byte_span body, std::int16_t version, time_point now) = 0;

    virtual void on_failure(const failure& why, time_point now) = 0;
};

/// Calls `handler(reply, why, now)`, with a null reply if the connection failed.
template <class Reply, class Handler>
class exchange_with final : public exchange {
public:
    explicit exchange_with(Handler handler) : handler_(std::move(handler)) {}

    std::optional<std::int32_t> on_reply(byte_span body, std::int16_t version, time_point now) override {
        Reply reply;
        if constexpr (std::is_same_v<Reply, api_versions_reply>) {
            if (byte_reader{body}.big<std::int16_t>() == static_cast<std::int16_t>(broker_errc::unsupported_version))
                version = 0;
        }
        if (!read_reply(body, version, reply)) return std::nullopt;
        handler_(&reply, failure{}, now);
        if constexpr (requires { reply.throttle_ms; }) {
            return reply.throttle_ms;
        } else {
            return 0;
        }
    }

    void on_failure(const failure& why, time_point now) override { handler_(static_cast<Reply*>(nullptr), why, now); }

private:
    Handler handler_;
};

/// Frames on one connection: it numbers requests, matches replies, and keeps their deadlines.
class connection {
public:
    connection(connection_id id, node peer, const config& settings, network& net)
        : broker(std::move(peer)),
          id_(id),
          settings_(settings),
          network_(net),
          header_{.client_id = settings.client_id} {}

    node broker;

    bool open() const noexcept { return !failure_; }
    bool writing() const noexcept { return writing_ != nullptr; }
    bool quiet() const noexcept { return pending_.empty() && !writing(); }
    std::size_t in_flight() const noexcept { return pending_.size(); }
    std::uint64_t replies() const noexcept { return replies_; }
    time_point last_active() const noexcept { return last_active_; }

    /// Why it closed, and whether trying again is pointless.
    const failure& why_closed() const noexcept { return failure_; }
    bool refused() const noexcept { return refused_; }
    bool lost_requests() const noexcept { return lost_requests_; }

    bool can_write(time_point now) const noexcept { return open() && !writing() && now >= throttled_until_; }

    /// Since when the oldest request has been the broker's to answer.
    time_point waiting_since() const noexcept {
        return pending_.empty() ? never : std::max(pending_.front().sent, throttled_until_);
    }

    bool awaits(const api& kind) const noexcept {
        return std::ranges::any_of(pending_, [&](const request& each) { return each.kind->key == kind.key; });
    }

    template <class Request>
    void send(const Request& body, std::int16_t version, std::shared_ptr<exchange> handler, time_point now,
              bool expects_reply = true) {
        header_.key = Request::kind.key;
        header_.version = version;
        header_.correlation_id = (header_.correlation_id % INT32_MAX) + 1;
        write_request(frame_, header_, body);
        frame_.gather(pieces_);
        pending_.push_back({handler, &Request::kind, now, header_.correlation_id, version, expects_reply});
        writing_ = std::move(handler);
        write_began_ = last_active_ = now;
        sent_one_way_ = sent_one_way_ || !expects_reply;
        network_.write(id_, pieces_);
    }

    template <class Reply, class Request, class Handler>
    void ask(const Request& body, std::int16_t version, time_point now, Handler handler) {
        send(body, version, std::make_shared<exchange_with<Reply, Handler>>(std::move(handler)), now);
    }

    void on_written(time_point now) {
        const std::shared_ptr<exchange> written = std::exchange(writing_, nullptr);
        if (pending_.empty() || pending_.back().expects_reply) return;
        pending_.pop_back();
        written->on_reply({}, 0, now);
    }

    void on_received(byte_span bytes, time_point now) {
        if (!open()) return;
        if (inbox_.empty()) {
            const byte_span rest = consume(bytes, now);
            inbox_.assign(rest.begin(), rest.end());
        } else {
            inbox_.insert(inbox_.end(), bytes.begin(), bytes.end());
            const byte_span rest = consume(inbox_, now);
            if (rest.size() < inbox_.size()) inbox_ = std::vector<std::byte>(rest.begin(), rest.end());
        }
    }

    void poll(turn& at) {
        if (!open()) return;
        at.reached(throttled_until_);
        const time_point since =
            std::min(waiting_since(), writing() ? std::max(write_began_, throttled_until_) : never);
        if (since == never || !at.reached(after(since, settings_.request_timeout))) return;
        const std::string_view what = pending_.empty() ? "a request" : pending_.front().kind->name;
        close(errc::request_timeout,
              "did not answer " + std::string{what} + " within " + std::to_string(settings_.request_timeout.count()) +
                  " ms",
              at.now());
    }

    /// `problem` follows the broker's name. With `refused`, the same would happen on another connection.
    void close(error_code error, const std::string& problem, time_point now, bool refused = false) {
        if (!open()) return;
        failure_ = because(error, to_string(broker) + (problem.starts_with(':') ? "" : " ") + problem);
        refused_ = refused;
        lost_requests_ = !pending_.empty();
        network_.close(id_);
        while (!pending_.empty()) {
            const std::shared_ptr<exchange> handler = std::move(pending_.front().handler);
            pending_.pop_front();
            handler->on_failure(failure_, now);
        }
    }

private:
    struct request {
        std::shared_ptr<exchange> handler;
        const api* kind;
        time_point sent;
        std::int32_t correlation_id;
        std::int16_t version;
        bool expects_reply;
    };

    // Returns the start of a frame that is not whole yet. Memory is only ever taken for bytes that did arrive.
    byte_span consume(byte_span bytes, time_point now) {
        constexpr std::size_t first_reply_limit = std::size_t{64} << 10;
        while (open() && bytes.size() >= 4) {
            const std::size_t size = load_big<std::uint32_t>(bytes.data());
            if (size < 4 || size > (replies_ == 0 ? first_reply_limit : settings_.max_reply_bytes)) {
                reject_frame(as_text(bytes), size, now);
            } else if (bytes.size() - 4 >= size) {
                dispatch(load_big<std::int32_t>(bytes.data() + 4), bytes.subspan(8, size - 4), now);
                bytes = bytes.subspan(4 + size);
            } else {
                break;
            }
        }
        return open() ? bytes : byte_span{};
    }

    void reject_frame(std::string_view start, std::size_t size, time_point now) {
        if (replies_ > 0) {
            return close(errc::malformed_reply,
                         "announced a reply of " + std::to_string(size) + " bytes; receive.message.max.bytes is " +
                             std::to_string(settings_.max_reply_bytes),
                         now);
        }
        const bool tls = start.starts_with("\x15\x03") || start.starts_with("\x16\x03");
        const char* what = tls                         ? "speaks TLS: set security.protocol to SSL or SASL_SSL"
                           : start.starts_with("HTTP") ? "is an HTTP server, not a Kafka broker"
                                                       : "does not speak Kafka's protocol";
        close(errc::protocol_mismatch, what, now, true);
    }

    void dispatch(std::int32_t correlation_id, byte_span body, time_point now) {
        constexpr std::int32_t longest_throttle_ms = 300'000;
        if (pending_.empty() || !pending_.front().expects_reply || pending_.front().correlation_id != correlation_id) {
            // Some services answer even with acks=0.
            if (!sent_one_way_) close(errc::malformed_reply, "sent a reply to no request", now);
            return;
        }
        const request answered = std::move(pending_.front());
        pending_.pop_front();
        last_active_ = now;
        ++replies_;
        const std::optional<std::int32_t> throttle_ms = answered.handler->on_reply(body, answered.version, now);
        if (!throttle_ms) {
            close(errc::malformed_reply, "sent a " + std::string{answered.kind->name} + " reply that cannot be read",
                  now);
            answered.handler->on_failure(failure_, now);
        } else if (*throttle_ms > 0) {  // The broker reads nothing for that long (KIP-219).
            throttled_until_ = std::max(throttled_until_,
                                        now + std::chrono::milliseconds{std::min(*throttle_ms, longest_throttle_ms)});
        }
    }

    const connection_id id_;
    const config& settings_;
    network& network_;
    request_header header_;
    frame_buffer frame_;
    std::vector<byte_span> pieces_;
    std::shared_ptr<exchange> writing_;
    boost::container::deque<request> pending_;
    std::vector<std::byte> inbox_;
    failure failure_;
    time_point throttled_until_ = at_once;
    time_point write_began_{};
    time_point last_active_{};
    std::uint64_t replies_ = 0;
    bool sent_one_way_ = false;
    bool refused_ = false;
    bool lost_requests_ = false;
};

}  // namespace kurier::detail
