#pragma once

// Blocking TCP on loopback, for the two programs that must cost as little as they can: the sink and the floor.

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <span>
#include <system_error>
#include <vector>

#include <kurier/detail/wire/primitives.hpp>

namespace bench {

inline int checked(int result, const char* call) {
    if (result < 0) throw std::system_error{errno, std::generic_category(), call};
    return result;
}

inline sockaddr_in loopback(std::uint16_t port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}}; }

/// Owns a connected socket.
class connection {
public:
    explicit connection(int descriptor) : descriptor_(descriptor) {
        const int on = 1;
        checked(setsockopt(descriptor_, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
    }

    connection(const connection&) = delete;
    connection& operator=(const connection&) = delete;
    ~connection() { close(descriptor_); }

    static connection to_port(std::uint16_t port) {
        const int descriptor = checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
        const sockaddr_in address = loopback(port);
        checked(connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
        return connection{descriptor};
    }

    /// What follows the next frame's size, valid until the next call; empty once the peer has gone.
    std::span<const std::byte> read_frame() {
        std::array<std::byte, 4> prefix{};
        if (!read(prefix)) return {};
        const std::size_t size = kurier::detail::load_big<std::uint32_t>(prefix.data());
        if (size > max_frame_bytes) return {};
        if (size > frame_.size()) frame_.resize(size);
        const std::span<std::byte> frame{frame_.data(), size};
        return read(frame) ? frame : frame.first(0);
    }

    bool write(std::span<const std::byte> bytes) const {
        return send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes);
    }

private:
    static constexpr std::size_t max_frame_bytes = std::size_t{100} << 20;  // As in Kafka.

    bool read(std::span<std::byte> bytes) const {
        return recv(descriptor_, bytes.data(), bytes.size(), MSG_WAITALL) == std::ssize(bytes);
    }

    int descriptor_;
    std::vector<std::byte> frame_;
};

}  // namespace bench
