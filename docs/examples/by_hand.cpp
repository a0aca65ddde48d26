// A producer assembled from its parts: an accumulator, a sender, and a network of your own. This one is a poll(2) loop
// on the calling thread, with no Asio.
//
//     by_hand HOST:PORT TOPIC VALUE...

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <kurier/accumulator.hpp>
#include <kurier/sender.hpp>

namespace {

using clock_type = std::chrono::steady_clock;

// The sender's requests only leave a note. `run_once` does the I/O and tells the sender of the results.
class poll_network final : public kurier::network {
public:
    // A real one would look names up on another thread, and try each address.
    void connect(kurier::connection_id id, const kurier::node& broker) override {
        connection& made = connections_[id];
        addrinfo hints{};
        hints.ai_socktype = SOCK_STREAM;
        addrinfo* found = nullptr;
        if (const int error = getaddrinfo(broker.host.c_str(), std::to_string(broker.port).c_str(), &hints, &found)) {
            made.problem = gai_strerror(error);
            return;
        }
        const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address{found, freeaddrinfo};
        made.socket = ::socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (made.socket < 0 || ::connect(made.socket, address->ai_addr, address->ai_addrlen) < 0) note_errno(made);
    }

    // It copies the pieces, for brevity. They stay valid until `on_written`, so writev(2) would do as well.
    void write(kurier::connection_id id, std::span<const std::span<const std::byte>> pieces) override {
        connection& to = connections_.at(id);
        for (const auto piece : pieces) to.unwritten.insert(to.unwritten.end(), piece.begin(), piece.end());
    }

    void close(kurier::connection_id id) override {
        const auto entry = connections_.extract(id);
        if (entry.mapped().socket >= 0) ::close(entry.mapped().socket);
        if (!entry.mapped().unwritten.empty()) abandoned_writes_.push_back(id);
    }

    // Waits until something happens, or until `due`.
    void run_once(kurier::sender<>& sender, kurier::time_point due) {
        std::vector<kurier::connection_id> ids;
        std::vector<pollfd> sockets;
        bool has_news = !abandoned_writes_.empty();
        for (const auto& [id, each] : connections_) {
            const bool writing = !each.connected || !each.unwritten.empty();
            ids.push_back(id);
            sockets.push_back({each.socket, static_cast<short>(writing ? POLLIN | POLLOUT : POLLIN), 0});
            has_news |= !each.problem.empty();
        }
        const kurier::time_point now = clock_type::now();
        const auto wait = std::clamp(due, now, now + std::chrono::minutes{1}) - now;
        ::poll(sockets.data(), sockets.size(),
               has_news ? 0 : static_cast<int>(std::chrono::ceil<std::chrono::milliseconds>(wait).count()));

        for (const auto id : std::exchange(abandoned_writes_, {})) sender.on_written(id, clock_type::now());
        for (std::size_t i = 0; i < ids.size(); ++i) {
            if (connections_.contains(ids[i])) serve(sender, ids[i], sockets[i].revents);
        }
    }

private:
    struct connection {
        int socket = -1;
        bool connected = false;
        std::vector<std::byte> unwritten;
        std::string problem;
    };

    static void note_errno(connection& of) {
        if (errno != EINPROGRESS && errno != EAGAIN) of.problem = std::generic_category().message(errno);
    }

    // One event at a time, since the sender may close the connection in answer to any.
    void serve(kurier::sender<>& sender, kurier::connection_id id, int events) {
        connection& it = connections_.at(id);
        if (!it.problem.empty()) {
            sender.on_disconnected(id, kurier::errc::connection_failed, std::string{it.problem}, clock_type::now());
        } else if ((events & ~POLLOUT) != 0) {
            const ssize_t size = ::recv(it.socket, inbox_.data(), inbox_.size(), 0);
            if (size < 0) return note_errno(it);
            if (size == 0) it.problem = "closed by the broker";
            sender.on_received(id, std::span{inbox_}.first(static_cast<std::size_t>(size)), clock_type::now());
        } else if (events != 0 && !std::exchange(it.connected, true)) {
            sender.on_connected(id);
        } else if (events != 0) {
            const ssize_t size = ::send(it.socket, it.unwritten.data(), it.unwritten.size(), MSG_NOSIGNAL);
            if (size < 0) return note_errno(it);
            it.unwritten.erase(it.unwritten.begin(), it.unwritten.begin() + size);
            if (it.unwritten.empty()) sender.on_written(id, clock_type::now());
        }
    }

    std::map<kurier::connection_id, connection> connections_;
    std::vector<kurier::connection_id> abandoned_writes_;
    std::array<std::byte, 16384> inbox_{};
};

void print_outcome(kurier::error_code error, const kurier::delivery& sent) {
    if (error) {
        std::cerr << error.message() << ": " << sent.cause() << '\n';
    } else {
        std::cout << "partition " << sent.partition() << ", offset " << sent.offset() << '\n';
    }
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 4) {
        std::cerr << "usage: by_hand HOST:PORT TOPIC VALUE...\n";
        return 2;
    }
    const std::string topic = argv[2];
    const std::span values{argv + 3, argv + argc};
    kurier::config config;
    config.set("bootstrap.servers", argv[1]);

    kurier::accumulator<> records{config};
    poll_network network;
    kurier::sender<> sender{records, network};

    for (const char* value : values) {
        const auto refusal = records.append({.topic = topic, .value = value}, print_outcome, kurier::instant::now());
        if (refusal) throw boost::system::system_error{refusal};
    }

    kurier::error_code result;
    sender.close(clock_type::now() + std::chrono::seconds{10}, [&](kurier::error_code error) { result = error; });
    for (auto due = sender.poll(kurier::instant::now()); !sender.closed(); due = sender.poll(kurier::instant::now()))
        network.run_once(sender, due);
    return result ? 1 : 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
