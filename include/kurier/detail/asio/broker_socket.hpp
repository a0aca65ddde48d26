#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/config.hpp>
#include <kurier/detail/asio/socket_options.hpp>
#include <kurier/detail/asio/stream.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/network.hpp>

namespace kurier::detail {

/// Hears what happens on sockets.
class socket_listener {
public:
    virtual void on_connected(connection_id id) noexcept = 0;
    virtual void on_received(connection_id id, byte_span bytes) noexcept = 0;
    virtual void on_written(connection_id id) noexcept = 0;
    virtual void on_disconnected(connection_id id, error_code error, std::string_view cause) noexcept = 0;
    /// From any thread: a socket has ended with something untold, since there was no memory for its next operation.
    virtual void on_lost() noexcept = 0;

protected:
    ~socket_listener() = default;
};

/// One socket: it tries a host's addresses in turn, shakes hands, and then always has a read pending. Its pending
/// operations own it, and it owns its listener.
class broker_socket final : public stream_listener, public std::enable_shared_from_this<broker_socket> {
public:
    broker_socket(connection_id id, std::string host, std::unique_ptr<stream> transport, const config& settings,
                  std::shared_ptr<socket_listener> listener)
        : id_(id),
          host_(std::move(host)),
          options_(settings),
          listener_(std::move(listener)),
          stream_(std::move(transport)) {}

    broker_socket(const broker_socket&) = delete;
    broker_socket& operator=(const broker_socket&) = delete;

    ~broker_socket() {
        if (!closed_ || writing_) listener_->on_lost();
    }

    void connect(std::vector<asio::ip::tcp::endpoint> addresses) {
        addresses_ = std::move(addresses);
        try_next_address();
    }

    /// In place of `connect`. Only the descriptor is taken, so no executor or operation of its maker's comes with it.
    void take_over(asio::ip::tcp::socket& connected) {
        const asio::ip::tcp protocol = connected.local_endpoint().protocol();
        const int descriptor = connected.release();
        error_code error;
        stream_->socket().assign(protocol, descriptor, error);
        if (error) {
            ::close(descriptor);
            throw std::runtime_error{error.message()};
        }
        on_dialled({});
    }

    void write(std::span<const byte_span> pieces) noexcept {
        writing_ = true;
        go_on([&] { stream_->write(pieces, shared_from_this()); });
    }

    void close() noexcept {
        closed_ = true;
        break_off();
    }

    /// Closes the socket, so that the pending operations end, and the listener hears of that.
    void break_off() noexcept {
        error_code ignored;
        stream_->socket().close(ignored);
    }

    std::size_t addresses_tried() const noexcept { return tried_; }

    /// What the socket has not taken yet, and what the peer has not acknowledged.
    std::size_t undelivered_bytes() noexcept {
        int unacknowledged = 0;
        ::ioctl(stream_->socket().native_handle(), TIOCOUTQ, &unacknowledged);
        return stream_->unwritten_bytes() + static_cast<std::size_t>(unacknowledged);
    }

    void on_handshake(error_code error) override {
        if (!proceed(error)) return;
        read();
        listener_->on_connected(id_);
    }

    void on_read(error_code error, std::size_t size_bytes) override {
        if (!proceed(error)) return;
        listener_->on_received(id_, std::span{inbox_}.first(size_bytes));
        if (!closed_) read();
    }

    void on_write(error_code error) override {
        writing_ = false;
        proceed(error);
        listener_->on_written(id_);
    }

private:
    template <class Start>
    void go_on(Start start) noexcept {
        if (!invoke_noexcept(start)) break_off();
    }

    void try_next_address() {
        const asio::ip::tcp::endpoint& address = addresses_[tried_++];
        break_off();
        error_code ignored;  // It shows again in the connect.
        stream_->socket().open(address.protocol(), ignored);
        options_.apply_to(stream_->socket());
        stream_->socket().async_connect(address,
                                        [self = shared_from_this()](error_code error) { self->on_dialled(error); });
    }

    void on_dialled(error_code error) {
        if (closed_) return;
        if (!error) {
            go_on([&] { stream_->handshake(host_, shared_from_this()); });
            return;
        }
        if (tried_ < addresses_.size()) {
            go_on([&] { try_next_address(); });
            return;
        }
        std::array<char, 128> words{};
        listener_->on_disconnected(id_, errc::connection_failed, error.message(words.data(), words.size()));
    }

    void read() noexcept {
        go_on([this] { stream_->read_some(inbox_, shared_from_this()); });
    }

    bool proceed(error_code error) noexcept {
        if (closed_ || !error) return !closed_;
        std::string cause;
        if (!invoke_noexcept([&] { cause = stream_->explain(error); })) error = errc::connection_failed;
        listener_->on_disconnected(id_, error, cause);
        return false;
    }

    const connection_id id_;
    const std::string host_;
    const socket_options options_;
    std::shared_ptr<socket_listener> listener_;
    std::unique_ptr<stream> stream_;
    std::vector<asio::ip::tcp::endpoint> addresses_;
    std::size_t tried_ = 0;
    bool closed_ = false;
    bool writing_ = false;
    std::array<std::byte, std::size_t{32} << 10> inbox_{};
};

}  // namespace kurier::detail
