#pragma once

#include <algorithm>
#include <boost/assert.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <kurier/config_fields.hpp>
#include <kurier/detail/util/debug_log.hpp>
#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/util/poll_context.hpp>
#include <kurier/detail/util/vector_queue.hpp>
#include <kurier/detail/wire/session_messages.hpp>
#include <kurier/network.hpp>

namespace kurier::detail {

/// A request that was sent. It gets one of `on_reply` and `on_failure`, and lives at least until its write has ended.
class exchange {
public:
    virtual ~exchange() = default;

    /// The network has it, so from now on it may arrive.
    virtual void on_handed_over() noexcept {}

    /// Returns the throttle time, or nothing if the reply cannot be read. One that needs no reply gets an empty one.
    /// If it gives nothing or throws, `on_failure` follows.
    virtual std::optional<std::int32_t> on_reply(byte_span body, std::int16_t version, time_point now) = 0;
    virtual void on_failure(const failure& why, time_point now) noexcept = 0;

    std::string_view problem;  ///< The limit that a reply has passed, if that is why it cannot be read.
};

/// Calls `handler(reply, why, now)`, with a null reply if the connection failed. It must not throw then.
template <class Reply, class Handler>
class exchange_with final : public exchange {
public:
    explicit exchange_with(Handler handler) : handler_(std::move(handler)) {}

    std::optional<std::int32_t> on_reply(byte_span body, std::int16_t version, time_point now) override {
        Reply reply;
        if constexpr (std::is_same_v<Reply, api_versions_reply>) {
            // What follows this error differs from one kind of broker to another.
            if (byte_reader{body}.big<std::int16_t>() == static_cast<std::int16_t>(broker_errc::unsupported_version)) {
                reply.error = broker_errc::unsupported_version;
                handler_(&reply, failure{}, now);
                return 0;
            }
        }
        if (!read_reply(body, version, reply, &problem)) return std::nullopt;
        handler_(&reply, failure{}, now);
        if constexpr (requires { reply.throttle_ms; }) {
            return reply.throttle_ms;
        } else {
            return 0;
        }
    }

    void on_failure(const failure& why, time_point now) noexcept override {
        handler_(static_cast<Reply*>(nullptr), why, now);
    }

private:
    Handler handler_;
};

/// Takes it over. It is no template, since a shared pointer to each type would take long to compile.
inline std::shared_ptr<exchange> share_exchange(exchange* made) { return std::shared_ptr<exchange>{made}; }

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

    connection_id id() const noexcept { return id_; }
    bool open() const noexcept { return !failure_; }
    bool writing() const noexcept { return !writing_.empty(); }
    bool quiet() const noexcept { return in_flight_.empty() && !writing(); }
    std::size_t in_flight() const noexcept { return in_flight_.size() + added_.size(); }
    std::uint64_t replies() const noexcept { return replies_; }
    time_point last_active() const noexcept { return last_active_; }

    /// Why it closed, and whether trying again is pointless.
    const failure& why_closed() const noexcept { return failure_; }
    bool refused() const noexcept { return refused_; }
    bool lost_requests() const noexcept { return lost_requests_; }

    bool can_write(time_point now) const noexcept { return open() && !writing() && now >= throttled_until_; }

    /// Since when something has been under way without progress. A request is not late while the network is still busy
    /// with it, or with the requests and replies before it.
    time_point waiting_since() const noexcept {
        if (quiet()) return never;
        return std::max(
            {in_flight_.empty() ? write_began_ : in_flight_.front().sent, throttled_until_, last_progress_});
    }

    time_point deadline() const noexcept { return quiet() ? never : after(waiting_since(), settings_.request_timeout); }

    /// When `poll` has something to look at.
    time_point next_check() const noexcept { return std::min(deadline(), next_probe()); }

    bool awaits(const api& kind) const noexcept {
        return std::ranges::any_of(in_flight_, [&](const request& each) { return each.kind->key == kind.key; });
    }

    /// Adds a request to those for the next `write`. If this throws, or that does, all of them are dropped.
    template <class Request>
    void add(const Request& body, std::int16_t version, std::shared_ptr<exchange> handler, time_point now,
             bool expects_reply = true) {
        BOOST_ASSERT(open() && !writing());
        if (added_.empty()) frames_.clear();
        header_.key = Request::kind.key;
        header_.version = version;
        header_.correlation_id = (header_.correlation_id % INT32_MAX) + 1;
        try {
            append_request(frames_, header_, body);
            added_.push_back({std::move(handler), &Request::kind, now, handed_bytes_ + frames_.size(),
                              header_.correlation_id, version, expects_reply});
        } catch (...) {
            drop_added();
            throw;
        }
    }

    std::size_t added_bytes() const noexcept { return added_.empty() ? 0 : frames_.size(); }
    void drop_added() noexcept { added_.clear(); }

    void write(time_point now) {
        BOOST_ASSERT(!added_.empty());
        try {
            frames_.gather(pieces_);
            writing_.reserve(added_.size());
            in_flight_.reserve_more(added_.size());
            network_.write(id_, pieces_);
        } catch (...) {
            drop_added();
            throw;
        }
        std::uint64_t start = handed_bytes_;
        for (request& each : added_) {
            debug(debug_area::requests, [&] { return "was sent " + describe(each, each.end - start); });
            start = each.end;
            sent_one_way_ = sent_one_way_ || !each.expects_reply;
            each.handler->on_handed_over();
            writing_.push_back(each.handler);
            in_flight_.push_back(std::move(each));
        }
        added_.clear();
        handed_bytes_ += frames_.size();
        write_began_ = last_active_ = now;
    }

    template <class Request>
    void send(const Request& body, std::int16_t version, std::shared_ptr<exchange> handler, time_point now) {
        add(body, version, std::move(handler), now);
        write(now);
    }

    template <class Reply, class Request, class Handler>
    void ask(const Request& body, std::int16_t version, time_point now, Handler handler) {
        send(body, version, share_exchange(new exchange_with<Reply, Handler>{std::move(handler)}), now);
    }

    void on_written(time_point now) noexcept {
        for (const std::shared_ptr<exchange>& written : writing_) {
            if (in_flight_.empty() || in_flight_.back().expects_reply) break;
            in_flight_.pop_back();
            written->on_reply({}, 0, now);
        }
        writing_.clear();
    }

    void on_received(byte_span bytes, time_point now) noexcept {
        if (!open()) return;
        last_progress_ = now;
        if (!invoke_noexcept([&] { receive(bytes, now); })) close_for_memory(now);
    }

    void poll(poll_context& timing) noexcept {
        if (!open()) return;
        timing.wake_at(throttled_until_);
        if (timing.now() >= next_probe()) probe(timing.now());
        if (timing.now() < deadline()) return;
        close(because(errc::request_timeout,
                      [&] {
                          const std::string_view what =
                              in_flight_.empty() ? "a request" : in_flight_.front().kind->name;
                          return to_string(broker) + " did not answer " + std::string{what} + " within " +
                                 std::to_string(settings_.request_timeout.count()) + " ms";
                      }),
              timing.now());
    }

    /// `problem` and `detail` follow the broker's name.
    void close(error_code error, std::string_view problem, time_point now, std::string_view detail = {}) noexcept {
        const auto words = [&] {
            std::string text = to_string(broker) + (problem.starts_with(':') ? "" : " ");
            return text.append(problem).append(detail).append(network_.describe_route(id_));
        };
        if (open()) close(because(error, words), now);
    }

    /// The same, where it would happen on another connection too.
    void close_refused(error_code error, std::string_view problem, time_point now,
                       std::string_view detail = {}) noexcept {
        if (open()) refused_ = true;
        close(error, problem, now, detail);
    }

    void close_for_memory(time_point now) noexcept {
        close(errc::out_of_memory, "was left, since the process is out of memory", now);
    }

    /// A line for the debug log, which follows the broker's name.
    template <class Words>
    void debug(debug_area area, Words words) const noexcept {
        detail::debug(settings_.log, area, [&] { return to_string(broker) + ' ' + words(); });
    }

private:
    struct request {
        std::shared_ptr<exchange> handler;
        const api* kind;
        time_point sent;
        std::uint64_t end;  ///< Among the bytes that were handed to the network.
        std::int32_t correlation_id;
        std::int16_t version;
        bool expects_reply;
    };

    // The size of a SASL message would tell the length of a password.
    static std::string describe(const request& which, std::uint64_t size_bytes) {
        const bool secret = which.kind->key == sasl_authenticate_api.key;
        return std::string{which.kind->name} + " v" + std::to_string(which.version) + ", correlation id " +
               std::to_string(which.correlation_id) + (secret ? "" : ", " + std::to_string(size_bytes) + " bytes");
    }

    void close(failure why, time_point now) noexcept {
        failure_ = std::move(why);
        detail::debug(settings_.log, debug_area::connections, [this] {
            return failure_.words() + "; connection " + std::to_string(id_) + " is closed, with " +
                   std::to_string(in_flight_.size()) + " requests in flight";
        });

        lost_requests_ = !in_flight_.empty();
        network_.close(id_);
        while (!in_flight_.empty()) {
            const std::shared_ptr<exchange> handler = std::move(in_flight_.front().handler);
            in_flight_.pop_front();
            handler->on_failure(failure_, now);
        }
    }

    std::uint64_t awaited_end() const noexcept { return in_flight_.empty() ? handed_bytes_ : in_flight_.front().end; }

    // The network is asked only about a request that takes long, and only until that has arrived.
    time_point next_probe() const noexcept {
        if (quiet() || delivered_bytes_ >= awaited_end()) return never;
        const auto interval = std::clamp<std::chrono::milliseconds>(
            settings_.request_timeout / 4, std::chrono::milliseconds{1}, std::chrono::milliseconds{500});
        return std::max(waiting_since(), probed_at_) + interval;
    }

    void probe(time_point now) noexcept {
        const std::uint64_t delivered =
            handed_bytes_ - std::min<std::uint64_t>(handed_bytes_, network_.undelivered_bytes(id_));
        // If this thread was held up, and looks only now, the last byte may have arrived a moment ago.
        const bool maybe_recent = probed_at_ >= waiting_since() || now >= deadline();
        if (delivered > delivered_bytes_ && (maybe_recent || delivered < awaited_end())) last_progress_ = now;
        delivered_bytes_ = std::max(delivered_bytes_, delivered);
        probed_at_ = now;
    }

    void receive(byte_span bytes, time_point now) {
        if (inbox_.empty()) {
            const byte_span rest = consume(bytes, now);
            inbox_.assign(rest.begin(), rest.end());
        } else {
            inbox_.insert(inbox_.end(), bytes.begin(), bytes.end());
            const byte_span rest = consume(inbox_, now);
            if (rest.size() < inbox_.size()) inbox_ = std::vector<std::byte>(rest.begin(), rest.end());
        }
    }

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
            close(errc::malformed_reply,
                  "announced a reply of " + std::to_string(size) + " bytes; receive.message.max.bytes is " +
                      std::to_string(settings_.max_reply_bytes),
                  now);
            return;
        }
        const bool tls = start.starts_with("\x15\x03") || start.starts_with("\x16\x03");
        const char* what = tls                         ? "speaks TLS: set security.protocol to SSL or SASL_SSL"
                           : start.starts_with("HTTP") ? "is an HTTP server, not a Kafka broker"
                                                       : "does not speak Kafka's protocol";
        close_refused(errc::protocol_mismatch, what, now);
    }

    void dispatch(std::int32_t correlation_id, byte_span body, time_point now) {
        constexpr std::int32_t longest_throttle_ms = 300'000;
        if (in_flight_.empty() || !in_flight_.front().expects_reply ||
            in_flight_.front().correlation_id != correlation_id) {
            // Some services answer even with acks=0.
            if (!sent_one_way_) close(errc::malformed_reply, "sent a reply to no request", now);
            return;
        }
        const request answered = std::move(in_flight_.front());
        in_flight_.pop_front();
        last_active_ = now;
        ++replies_;
        debug(debug_area::requests, [&] {
            const auto took = std::chrono::duration_cast<std::chrono::microseconds>(now - answered.sent);
            return "answered " + describe(answered, body.size() + 8) + ", after " + std::to_string(took.count()) +
                   " us";
        });
        std::optional<std::int32_t> throttle_ms;
        const bool had_memory = invoke_noexcept([&] {
            throttle_ms = answered.handler->on_reply(body, answered.version, now);
            if (throttle_ms) return;
            const std::string_view problem = answered.handler->problem;
            close(errc::malformed_reply,
                  "sent a " + std::string{answered.kind->name} + " reply " +
                      (problem.empty() ? "that cannot be read" : "with "),
                  now, problem);
        });
        if (!had_memory) close_for_memory(now);
        if (!throttle_ms) {
            lost_requests_ = true;
            answered.handler->on_failure(failure_, now);
        } else if (*throttle_ms > 0) {  // The broker reads nothing for that long (KIP-219).
            debug(debug_area::requests, [&] { return "asks for a pause of " + std::to_string(*throttle_ms) + " ms"; });
            throttled_until_ = std::max(throttled_until_,
                                        now + std::chrono::milliseconds{std::min(*throttle_ms, longest_throttle_ms)});
        }
    }

    const connection_id id_;
    const config& settings_;
    network& network_;
    request_header header_;
    frame_buffer frames_;
    std::vector<byte_span> pieces_;
    std::vector<request> added_;
    std::vector<std::shared_ptr<exchange>> writing_;
    vector_queue<request> in_flight_;
    std::vector<std::byte> inbox_;
    failure failure_;
    time_point throttled_until_ = at_once;
    time_point last_progress_ = at_once;
    time_point probed_at_ = at_once;
    std::uint64_t handed_bytes_ = 0;
    std::uint64_t delivered_bytes_ = 0;
    time_point write_began_{};
    time_point last_active_{};
    std::uint64_t replies_ = 0;
    bool sent_one_way_ = false;
    bool refused_ = false;
    bool lost_requests_ = false;
};

}  // namespace kurier::detail
