#pragma once

#include <fcntl.h>

#include <boost/asio/ip/tcp.hpp>

#include <kurier/config_fields.hpp>

namespace kurier::detail {

/// What is set on every socket that leads to a broker.
class socket_options {
public:
    explicit socket_options(const config& settings) noexcept
        : send_bytes_(static_cast<int>(settings.socket_send_buffer_bytes)),
          receive_bytes_(static_cast<int>(settings.socket_receive_buffer_bytes)) {}

    void apply_to(boost::asio::ip::tcp::socket& socket) const {
        using tcp = boost::asio::ip::tcp;
        error_code ignored;
        ::fcntl(socket.native_handle(), F_SETFD, FD_CLOEXEC);
        socket.set_option(tcp::no_delay{true}, ignored);
        socket.set_option(tcp::socket::keep_alive{true}, ignored);
        if (send_bytes_ != 0) socket.set_option(tcp::socket::send_buffer_size{send_bytes_}, ignored);
        if (receive_bytes_ != 0) socket.set_option(tcp::socket::receive_buffer_size{receive_bytes_}, ignored);
    }

private:
    int send_bytes_;
    int receive_bytes_;
};

}  // namespace kurier::detail
