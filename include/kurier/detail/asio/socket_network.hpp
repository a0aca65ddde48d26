#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <new>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/asio/broker_socket.hpp>
#include <kurier/detail/asio/lookup.hpp>
#include <kurier/detail/asio/mailbox.hpp>
#include <kurier/detail/asio/socket_connector.hpp>
#include <kurier/detail/asio/stream_factory.hpp>
#include <kurier/detail/asio/tcp_stream.hpp>
#include <kurier/detail/config/rewrite_address.hpp>

namespace kurier::detail {

/// A sender's network, made of sockets. It belongs to its listener, and is used on that one's executor.
class socket_network final : public network {
public:
    socket_network(asio::any_io_executor executor, std::shared_ptr<mailbox> box,
                   std::shared_ptr<stream_factory> streams, const config& settings)
        : executor_(std::move(executor)), mailbox_(std::move(box)), streams_(std::move(streams)), settings_(settings) {}

    void start(std::weak_ptr<socket_listener> listener) noexcept { listener_ = std::move(listener); }
    void let_go_of_executor() noexcept { executor_ = nullptr; }

    void connect(connection_id id, const node& broker) override {
        entry attempt{broker.host, broker.host + ':' + std::to_string(broker.port)};
        if (!settings_.rewrite_address && connector() == nullptr) {
            resolve(id, {broker.host, broker.port});
        } else {
            ask_user_soon(id, broker);
        }
        entries_.emplace(id, std::move(attempt));
    }

    void write(connection_id id, std::span<const byte_span> pieces) override {
        entry& of = entries_.at(id);
        of.writing = true;
        if (const auto open = of.socket.lock()) open->write(pieces);
    }

    void close(connection_id id) override {
        const auto found = entries_.find(id);
        if (found == entries_.end()) return;
        entry& of = found->second;
        const std::shared_ptr<broker_socket> closing = of.socket.lock();
        if (of.address_count > 1 && !of.ready) pass_over(of, closing ? closing->addresses_tried() : 1);
        if (of.by_connector && !of.ready) pass_over(of, 1);
        if (of.by_connector) of.by_connector->end();
        if (closing) closing->close();
        of.closed = true;
        if (!of.writing) entries_.erase(found);
    }

    void each_socket(void (broker_socket::*step)() noexcept) noexcept {
        for (const auto& [id, of] : entries_) {
            if (const auto open = of.socket.lock()) ((*open).*step)();
        }
    }

    /// In a forked child, where all sockets are the parent's.
    void on_fork() noexcept {
        each_socket(&broker_socket::close);
        for (const auto& [id, of] : entries_) {
            if (of.by_connector) of.by_connector->end();
        }
    }

    std::string describe_route(connection_id id) const override {
        const auto found = entries_.find(id);
        if (found == entries_.end()) return {};
        const entry& of = found->second;
        const std::string& dialled = of.by_connector ? of.by_connector->dialled() : of.rewritten;
        if (dialled.empty()) return of.rewritten.empty() ? "" : " (rewritten to " + of.rewritten + ')';
        const bool indirect = !of.rewritten.empty() && of.rewritten != dialled;
        return " (dialled " + dialled + (indirect ? " for " + of.rewritten : "") + ')';
    }

    void on_ready(connection_id id) noexcept override {
        if (const auto found = entries_.find(id); found != entries_.end()) found->second.ready = true;
    }

    std::size_t undelivered_bytes(connection_id id) noexcept override {
        const auto found = entries_.find(id);
        const std::shared_ptr<broker_socket> open = found != entries_.end() ? found->second.socket.lock() : nullptr;
        return open ? open->undelivered_bytes() : 0;
    }

    void on_written(connection_id id) noexcept {
        const auto found = entries_.find(id);
        if (found == entries_.end()) return;
        found->second.writing = false;
        if (found->second.closed) entries_.erase(found);
    }

    /// Says for the sockets that were lost what they could not say themselves.
    void report_lost(socket_listener& to) noexcept {
        for (auto next = entries_.begin(); next != entries_.end();) {
            const connection_id id = next->first;
            const entry& of = next->second;
            if (of.address_count > 0 && of.socket.expired()) {
                const bool writing = of.writing;
                to.on_disconnected(id, errc::connection_failed, "the process is out of memory");
                if (writing) to.on_written(id);
            }
            next = entries_.upper_bound(id);
        }
    }

private:
    struct entry {
        std::string host;
        std::string name;  // With the port.
        std::size_t first_address = 0;
        std::size_t address_count = 0;  // 0 until they are known.
        std::weak_ptr<broker_socket> socket{};
        std::string rewritten{};  // Empty if it was not.
        std::shared_ptr<pending_connect> by_connector{};
        bool ready = false;
        bool writing = false;
        bool closed = false;
    };

    /// A function that does `step(entry&, ...)` if the attempt is still there by then, and fails it if that throws.
    template <class Step>
    auto later(connection_id id, Step step) {
        return [this, weak = listener_, id, step](auto&&... given) noexcept {
            const std::shared_ptr<socket_listener> listener = weak.lock();
            if (!listener) return;
            const auto attempt = entries_.find(id);
            if (attempt == entries_.end()) return;
            try {
                step(attempt->second, std::forward<decltype(given)>(given)...);
            } catch (const std::exception& problem) {
                listener->on_disconnected(id, errc::connection_failed, problem.what());
            }
        };
    }

    // The user's code runs outside the sender's poll, and so under no lock.
    void ask_user_soon(connection_id id, const node& broker) {
        const auto ask = [this, id, broker](entry& of) { ask_user(id, of, broker); };
        if (!mailbox_->post_serial(later(id, ask))) throw std::bad_alloc{};
    }

    void ask_user(connection_id id, entry& of, const node& broker) {
        const std::optional<address> other = rewritten_address(settings_, broker);
        const address target = other.value_or(address{broker.host, broker.port});
        if (other) of.rewritten = host_and_port(target);
        if (connector() == nullptr) {
            resolve(id, target);
            return;
        }
        const auto answered = [this, id](entry& same, asio::ip::tcp::socket* connected, std::string_view cause) {
            if (connected == nullptr) {
                fail(id, cause);
                return;
            }
            same.address_count = 1;
            open_socket(id, same)->take_over(*connected);
        };
        of.first_address = passed_over(of);
        of.by_connector = connector()->start(
            executor_, {broker, target, of.first_address, socket_options{settings_}, mailbox_, later(id, answered)});
    }

    void resolve(connection_id id, const address& target) {
        const auto resolved = [this, id](entry& of, lookup_result found) { dial(id, of, std::move(found)); };
        look_up_soon(target, mailbox_, later(id, resolved));
    }

    void dial(connection_id id, entry& of, lookup_result found) {
        if (found.addresses.empty()) {
            fail(id, found.problem);
            return;
        }
        of.address_count = found.addresses.size();
        of.first_address = passed_over(of) % of.address_count;
        std::ranges::rotate(found.addresses, found.addresses.begin() + static_cast<std::ptrdiff_t>(of.first_address));
        open_socket(id, of)->connect(std::move(found.addresses));
    }

    void fail(connection_id id, std::string_view cause) noexcept {
        listener_.lock()->on_disconnected(id, errc::connection_failed, cause);
    }

    socket_connector* connector() const noexcept { return streams_ ? streams_->connector() : nullptr; }

    std::shared_ptr<broker_socket> open_socket(connection_id id, entry& of) {
        auto opened = std::make_shared<broker_socket>(id, of.host, open_stream(), settings_, listener_.lock());
        of.socket = opened;
        return opened;
    }

    std::unique_ptr<stream> open_stream() const {
        if (streams_) return streams_->open(executor_);
        return std::make_unique<tcp_stream>(executor_);
    }

    std::size_t passed_over(const entry& of) const noexcept {
        const auto found = first_addresses_.find(of.name);
        return found != first_addresses_.end() ? found->second : 0;
    }

    // Whatever kept an attempt from becoming ready, the next begins with the address after it.
    void pass_over(const entry& failed, std::size_t tried) noexcept {
        constexpr std::size_t most_names = 10'000;
        if (first_addresses_.size() >= most_names) first_addresses_.clear();
        invoke_noexcept([&] { first_addresses_[failed.name] = failed.first_address + tried; });
    }

    asio::any_io_executor executor_;
    const std::shared_ptr<mailbox> mailbox_;
    const std::shared_ptr<stream_factory> streams_;  // Null for plain TCP.
    const config& settings_;
    std::weak_ptr<socket_listener> listener_;
    std::map<connection_id, entry> entries_;
    std::map<std::string, std::size_t> first_addresses_;
};

}  // namespace kurier::detail
