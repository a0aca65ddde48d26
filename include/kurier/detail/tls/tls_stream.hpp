#pragma once

#include <openssl/bio.h>
#include <openssl/ssl.h>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/buffer.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/post.hpp>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <kurier/detail/asio/stream.hpp>
#include <kurier/detail/asio/stream_factory.hpp>
#include <kurier/detail/tls/tls_client.hpp>
#include <kurier/detail/tls/tls_coalescer.hpp>
#include <kurier/detail/tls/tls_diagnosis.hpp>

namespace kurier::detail {

/// OpenSSL works on two ring buffers, which the socket fills and drains in place. Asio's `ssl::stream` is not used
/// because it makes a system call for each record, and a record of each piece.
///
/// Any TLS operation may need to send or to receive, so every event leads to `advance`, which tries them all.
class tls_stream final : public stream {
public:
    static constexpr std::size_t sealed_record_bytes = tls_coalescer::record_bytes + 256;
    static constexpr std::size_t outgoing_bytes = 16 * sealed_record_bytes;
    static constexpr std::size_t incoming_bytes = std::size_t{32} << 10;

    tls_stream(const asio::any_io_executor& executor, std::shared_ptr<tls_client> client)
        : socket_(executor), client_(std::move(client)) {}

    asio::ip::tcp::socket& socket() noexcept override { return socket_; }

    void handshake(const std::string& host, listener to) override {
        host_ = host;
        handshaking_ = true;
        session_ = client_->new_session(host);
        BIO* inner = nullptr;
        BIO* outer = nullptr;
        if (session_ && BIO_new_bio_pair(&inner, outgoing_bytes, &outer, incoming_bytes) == 1) {
            SSL_set_bio(session_.get(), inner, inner);
            rings_.reset(outer);
        } else {
            fail(
                {errc::tls_handshake_failed, "no TLS session can be made for '" + host + "': " + take_openssl_error()});
        }
        advance(to);
    }

    void read_some(std::span<std::byte> into, listener to) override {
        into_ = into;
        reading_ = true;
        advance(to);
    }

    void write(std::span<const byte_span> pieces, listener to) override {
        pieces_.reset(pieces);
        unencrypted_ = pieces_.next();
        writing_ = true;
        advance(to);
    }

    /// About how much of the current write has not reached the socket. What is encrypted counts with its overhead.
    std::size_t unwritten_bytes() const noexcept override {
        if (!writing_) return 0;
        return pieces_.left_bytes() + unencrypted_.size() + BIO_ctrl_pending(rings_.get());
    }

    std::string explain(error_code& error) override {
        if (!failure_.error) return stream::explain(error);
        error = failure_.error;
        return failure_.cause;
    }

private:
    void advance(const listener& to) {
        starved_ = false;
        if (handshaking_ && !error_) shake_hands(to);
        if (reading_ && !error_) decrypt(to);
        if (writing_ && !error_) encrypt(to);
        if (rings_) send(to);  // Also after a failure, so that the broker gets the alert.
        // A peer that refuses us says why and hangs up. That can break a write before its words have been read.
        if (send_error_ && !starved_) fail_socket(send_error_);

        if (error_) {
            report_failure(to);
        } else if (starved_) {
            receive(to);
        }
    }

    void shake_hands(const listener& to) {
        if (!attempt([&] { return SSL_do_handshake(session_.get()); })) return;
        progress_ = tls_progress::hands_shaken;
        handshaking_ = false;
        later([to] { to->on_handshake({}); });
    }

    void decrypt(const listener& to) {
        std::size_t size = 0;
        if (!attempt([&] { return SSL_read_ex(session_.get(), into_.data(), into_.size(), &size); })) return;
        progress_ = tls_progress::data_heard;
        reading_ = false;
        later([to, size] { to->on_read({}, size); });
    }

    void encrypt(const listener& to) {
        while (!unencrypted_.empty()) {
            // OpenSSL 3.0 loses its place if a key update arrives while a write is half done, so none is begun
            // that cannot finish.
            if (BIO_ctrl_get_write_guarantee(SSL_get_wbio(session_.get())) < sealed_record_bytes) return;
            std::size_t size = 0;
            const auto call = [&] {
                return SSL_write_ex(session_.get(), unencrypted_.data(), unencrypted_.size(), &size);
            };
            if (!attempt(call)) return;
            unencrypted_ = size < unencrypted_.size() ? unencrypted_.subspan(size) : pieces_.next();
        }
        if (BIO_ctrl_pending(rings_.get()) > 0) return;
        writing_ = false;
        later([to] { to->on_write({}); });
    }

    /// Whether an OpenSSL call finished. If not, it has failed, or must be repeated once the socket has done its part.
    template <class Call>
    bool attempt(Call call) {
        ERR_clear_error();
        const int result = call();
        if (result == 1) return true;
        switch (SSL_get_error(session_.get(), result)) {
            case SSL_ERROR_WANT_READ: starved_ = true; break;
            case SSL_ERROR_WANT_WRITE: break;
            case SSL_ERROR_ZERO_RETURN: fail_socket(asio::error::eof); break;
            default: fail(explain_tls_error(*session_, progress_, host_));
        }
        return false;
    }

    void send(const listener& to) {
        if (sending_ || send_error_ || BIO_ctrl_pending(rings_.get()) == 0) return;
        char* data = nullptr;
        const auto size = static_cast<std::size_t>(BIO_nread0(rings_.get(), &data));
        sending_ = true;
        socket_.async_write_some(asio::const_buffer{data, size}, [this, to](error_code error, std::size_t sent) {
            char* consumed = nullptr;
            if (sent > 0) BIO_nread(rings_.get(), &consumed, static_cast<int>(sent));
            sending_ = false;
            send_error_ = error;
            advance(to);
        });
    }

    // The ring is empty, since OpenSSL is starved, so nothing moves it while the socket writes into it.
    void receive(const listener& to) {
        if (std::exchange(receiving_, true)) return;
        char* room = nullptr;
        const auto size = static_cast<std::size_t>(BIO_nwrite0(rings_.get(), &room));
        socket_.async_read_some(asio::buffer(room, size), [this, to](error_code error, std::size_t received) {
            receiving_ = false;
            if (error) {
                fail_socket(error);
            } else {
                char* data = nullptr;
                BIO_nwrite(rings_.get(), &data, static_cast<int>(received));
                if (progress_ == tls_progress::nothing_heard) hear_first(*data);
            }
            advance(to);
        });
    }

    void hear_first(char byte) noexcept {
        const bool tls = byte == SSL3_RT_HANDSHAKE || byte == SSL3_RT_ALERT;
        progress_ = tls ? tls_progress::tls_heard : tls_progress::not_tls_heard;
    }

    void fail(tls_failure failure) {
        error_ = failure.error;
        failure_ = std::move(failure);
    }

    void fail_socket(error_code error) {
        if (error_) return;
        error_ = error;
        const bool hung_up =
            error == asio::error::eof || error == asio::error::connection_reset || error == asio::error::broken_pipe;
        if (hung_up && progress_ == tls_progress::nothing_heard) failure_ = explain_silence(error.message());
    }

    void report_failure(const listener& to) {
        if (std::exchange(handshaking_, false)) later([to, error = error_] { to->on_handshake(error); });
        if (std::exchange(reading_, false)) later([to, error = error_] { to->on_read(error, 0); });
        if (std::exchange(writing_, false)) later([to, error = error_] { to->on_write(error); });
    }

    template <class Completion>
    void later(Completion completion) {
        asio::post(socket_.get_executor(), std::move(completion));
    }

    asio::ip::tcp::socket socket_;
    std::shared_ptr<tls_client> client_;
    std::string host_;
    tls_session_ptr session_;
    openssl_ptr<BIO, BIO_free> rings_;  ///< The socket's end.

    // What the listener waits for.
    bool handshaking_ = false;
    bool reading_ = false;
    bool writing_ = false;
    std::span<std::byte> into_;
    byte_span unencrypted_;
    tls_coalescer pieces_;

    // What the socket is doing.
    bool sending_ = false;
    bool receiving_ = false;
    bool starved_ = false;  ///< OpenSSL needs more from the peer.

    tls_progress progress_ = tls_progress::nothing_heard;
    error_code send_error_;
    error_code error_;     ///< The first failure, which ends every operation from then on.
    tls_failure failure_;  ///< Its explanation, unless it is an ordinary one of the socket's.
};

class tls_stream_factory final : public stream_factory {
public:
    explicit tls_stream_factory(std::shared_ptr<tls_client> client) noexcept : client_(std::move(client)) {}

    std::unique_ptr<stream> open(const asio::any_io_executor& executor) override {
        return std::make_unique<tls_stream>(executor, client_);
    }

private:
    std::shared_ptr<tls_client> client_;
};

}  // namespace kurier::detail
