#pragma once

#include <openssl/ssl.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <chrono>
#include <csignal>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/asio/stream_factory.hpp>
#include <kurier/detail/asio/tcp_stream.hpp>
#include <kurier/detail/tls/tls_stream.hpp>
#include <kurier/tls.hpp>

#include "security/pki.hpp"
#include "security/support.hpp"

namespace security {

using tcp = boost::asio::ip::tcp;

/// What the far end saw of one connection.
struct server_view {
    std::string server_name{};
    std::string client_name{};
    std::string version{};
    std::string cipher{};
    int records = 0;
};

/// The far end of one connection. It blocks, on a thread of its own.
using server = std::function<server_view(tcp::socket&)>;

/// Echoes what it reads, through OpenSSL's own socket code.
struct echo_server {
    identity own;
    const identity* client_authority = nullptr;  ///< If set, the client needs a certificate from it.
    int max_version = TLS1_3_VERSION;
    std::function<void(SSL&)> before_echo{};
    std::function<void(SSL_CTX&)> prepare{};

    server_view operator()(tcp::socket& socket) const {
        const kurier::detail::openssl_ptr<SSL_CTX, SSL_CTX_free> context{SSL_CTX_new(TLS_server_method())};
        SSL_CTX_use_certificate(context.get(), own.certificate());
        SSL_CTX_use_PrivateKey(context.get(), own.key());
        SSL_CTX_set_max_proto_version(context.get(), max_version);
        if (client_authority != nullptr) {
            X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), client_authority->certificate());
            SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
        }
        if (prepare) prepare(*context);
        const kurier::detail::tls_session_ptr session{SSL_new(context.get())};
        SSL_set_fd(session.get(), socket.native_handle());
        if (SSL_accept(session.get()) != 1) return {};

        server_view view = view_of(*session);
        std::array<char, 16'384> record{};
        for (int size = 0; (size = SSL_read(session.get(), record.data(), record.size())) > 0; ++view.records) {
            if (before_echo) before_echo(*session);
            SSL_write(session.get(), record.data(), size);
        }
        return view;
    }

    static server_view view_of(SSL& session) {
        const char* name = SSL_get_servername(&session, TLSEXT_NAMETYPE_host_name);
        std::array<char, 64> client{};
        if (X509* shown = SSL_get0_peer_certificate(&session)) {
            X509_NAME_get_text_by_NID(X509_get_subject_name(shown), NID_commonName, client.data(), client.size());
        }
        return {name != nullptr ? name : "", client.data(), SSL_get_version(&session), SSL_get_cipher_name(&session)};
    }
};

struct conversation {
    kurier::error_code error{};
    std::string cause{};
    std::string echo{};
    server_view far{};
    std::vector<std::size_t> unwritten{};  ///< Under TLS: as the write began, and after each read.
};

/// Shakes hands, then writes its pieces while it reads as many bytes back.
class echo_client final : public kurier::detail::stream_listener, public std::enable_shared_from_this<echo_client> {
public:
    echo_client(std::unique_ptr<kurier::detail::stream> stream, const std::vector<std::string>& pieces)
        : stream_(std::move(stream)) {
        for (const std::string& piece : pieces) {
            pieces_.push_back(kurier::detail::as_bytes(piece));
            total_bytes_ += piece.size();
        }
    }

    void start(const tcp::endpoint& to, const std::string& host) {
        stream_->socket().connect(to);
        stream_->socket().set_option(tcp::no_delay{true});
        stream_->socket().set_option(tcp::socket::send_buffer_size{50'000});  // So that large writes are cut short.
        begin([&] { stream_->handshake(host, shared_from_this()); });
    }

    conversation finish() {
        stream_->socket().close();
        CHECK(pending_ == 0);
        return result_;
    }

private:
    void on_handshake(kurier::error_code error) override {
        if (!ended(error)) return;
        read();
        begin([&] { stream_->write(pieces_, shared_from_this()); });
        note_unwritten();
    }

    void on_read(kurier::error_code error, std::size_t size) override {
        if (!ended(error)) return;
        result_.echo += kurier::detail::as_text({buffer_.data(), size});
        note_unwritten();
        if (result_.echo.size() < total_bytes_) read();
    }

    void on_write(kurier::error_code error) override { ended(error); }

    void note_unwritten() {
        const auto* secure = dynamic_cast<const kurier::detail::tls_stream*>(stream_.get());
        if (secure != nullptr) result_.unwritten.push_back(secure->unwritten_bytes());
    }

    void read() {
        begin([&] { stream_->read_some(buffer_, shared_from_this()); });
    }

    template <class Call>
    void begin(Call call) {
        ++pending_;
        inside_call_ = true;
        call();
        inside_call_ = false;
    }

    bool ended(kurier::error_code error) {
        if (inside_call_) FAIL("an operation ended inside the call that began it");
        --pending_;
        if (error && !result_.error) {
            result_.cause = stream_->explain(error);
            result_.error = error;
        }
        return !error;
    }

    std::unique_ptr<kurier::detail::stream> stream_;
    std::vector<kurier::detail::byte_span> pieces_;
    std::size_t total_bytes_ = 0;
    std::array<std::byte, 5'000> buffer_{};
    int pending_ = 0;
    bool inside_call_ = false;
    conversation result_;
};

/// As a producer does: a transport with no factory is plain TCP.
std::unique_ptr<kurier::detail::stream> open_stream(const auto& transport, boost::asio::io_context& loop) {
    if (const auto streams = kurier::detail::transport_access::streams(transport))
        return streams->open(loop.get_executor());
    return std::make_unique<kurier::detail::tcp_stream>(loop.get_executor());
}

/// One connection over loopback. `host` is only the name to verify: it is never looked up.
template <class Transport>
conversation converse(Transport& transport, const server& far, const std::string& host = "broker.test",
                      const std::vector<std::string>& pieces = {"ping"}) {
    boost::asio::io_context far_loop;
    tcp::acceptor acceptor{far_loop, {boost::asio::ip::address_v4::loopback(), 0}};
    std::future<server_view> view;

    boost::asio::io_context loop;
    const auto client = std::make_shared<echo_client>(open_stream(transport, loop), pieces);
    client->start(acceptor.local_endpoint(), host);
    view = std::async(std::launch::async, [&] {
        sigset_t all;  // OpenSSL's socket code would raise SIGPIPE.
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
        tcp::socket socket = acceptor.accept();
        socket.set_option(tcp::no_delay{true});
        return far(socket);
    });
    loop.run_for(std::chrono::minutes{1});
    conversation result = client->finish();
    result.far = view.get();
    CHECK(ERR_peek_error() == 0);
    return result;
}

/// An authority, a broker that it vouches for, and settings that trust it.
struct tls_fixture {
    scratch_folder folder;
    identity authority{{.name = "authority"}};
    echo_server broker{identity{{"broker", &authority, "DNS:broker.test,DNS:*.zone.test,IP:127.0.0.1,IP:fe80::1"}}};
    std::vector<std::string> lines;
    kurier::config settings{.security_protocol = kurier::security_protocol::ssl,
                            .tls = {.ca_pem = authority.certificate_pem()},
                            .log = log_into(lines)};
    kurier::tls_transport transport;

    conversation talk(const std::string& host = "broker.test", const std::vector<std::string>& pieces = {"ping"}) {
        transport.configure(settings);
        return converse(transport, broker, host, pieces);
    }
};

}  // namespace security
