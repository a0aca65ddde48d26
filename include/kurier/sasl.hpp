#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <kurier/error.hpp>
#include <kurier/time.hpp>

namespace kurier {

/// What a SASL exchange wants next.
struct sasl_step {
    enum class kind : std::uint8_t {
        send,    ///< Send `text` to the broker, and call `step` with its answer.
        wait,    ///< Not ready: call `step` again with the same answer, after the mechanism's `wake` or `poll` time.
        done,    ///< Authenticated.
        failed,  ///< Give up this connection with `error`; `text` is the cause, and must hold no secret. Only
                 ///< `errc::connection_failed` says that another try may well work.
    };

    kind next = kind::done;
    std::string text{};
    error_code error{};

    static sasl_step send(std::string token) { return {kind::send, std::move(token), {}}; }
    static sasl_step wait() { return {kind::wait, {}, {}}; }
    static sasl_step done() { return {}; }
    static sasl_step fail(error_code error, std::string cause) { return {kind::failed, std::move(cause), error}; }
};

/// One authentication, on one connection. It runs on the I/O executor and must not block.
class sasl_exchange {
public:
    virtual ~sasl_exchange() = default;

    /// `answer` is empty at first, then the broker's answer to the last token.
    virtual sasl_step step(std::string_view answer, instant now) = 0;

    /// Hears the words with which the broker has ended this exchange. Returns whether another try may well work, so
    /// that waiting records should go on waiting.
    virtual bool on_refused(std::string_view /*reason*/, time_point /*now*/) { return false; }
};

/// The broker that an exchange is with.
struct sasl_peer {
    std::string_view host{};
    std::uint16_t port = 0;
};

/// A way to authenticate. One object serves one producer, on its I/O executor, and outlives its exchanges.
class sasl_mechanism {
public:
    virtual ~sasl_mechanism() = default;

    /// As in the broker's `sasl.enabled.mechanisms`.
    virtual std::string_view name() const = 0;

    /// Called for each new connection and each re-authentication.
    virtual std::unique_ptr<sasl_exchange> start(const sasl_peer& peer) = 0;

    /// Called whenever the producer has done some work, for work such as refreshing a token; returns when it must next
    /// be called. A copy of `wake` causes another call, from any thread and at any time, even after the producer is
    /// gone.
    virtual time_point poll(instant /*now*/, const std::function<void()>& /*wake*/) { return time_point::max(); }
};

}  // namespace kurier
