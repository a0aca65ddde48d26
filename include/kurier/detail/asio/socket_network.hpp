#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <utility>

#include <kurier/detail/asio/broker_socket.hpp>
#include <kurier/detail/asio/lookup.hpp>
#include <kurier/detail/asio/mailbox.hpp>
#include <kurier/detail/asio/start_thread.hpp>
#include <kurier/detail/asio/stream_factory.hpp>
#include <kurier/detail/asio/tcp_stream.hpp>

namespace kurier::detail {

/// A sender's network, made of sockets. It belongs to its listener, and is used on that one's executor.
class socket_network final : public network {
public:
    socket_network(asio::any_io_executor executor, std::shared_ptr<mailbox> box,
                   std::shared_ptr<stream_factory> streams, const config& settings)
        : executor_(std::move(executor)), mailbox_(std::move(box)), streams_(std::move(streams)), settings_(settings) {}

    void start(std::weak_ptr<socket_listener> listener) noexcept { listener_ = std::move(listener); }
    void let_go_of_executor() noexcept { executor_ = nullptr; }

    // Names are looked up on a thread of their own, which nobody waits for, since a look-up cannot be cancelled.
    void connect(connection_id id, const node& broker) override {
        const auto resolve = [this, box = mailbox_, weak = listener_, id, broker](bool numeric_only) {
            lookup_result found = look_up(broker.host, broker.port, numeric_only);
            if (numeric_only && found.addresses.empty()) return false;
            const bool posted = box->post_serial([this, weak, id, found = std::move(found)]() mutable {
                if (const auto listener = weak.lock()) on_resolved(id, std::move(found), listener);
            });
            if (!posted) throw std::bad_alloc{};
            return true;
        };
        entry attempt{broker.host, broker.host + ':' + std::to_string(broker.port)};
        if (!resolve(true))
            start_thread("kurier-lookup", [resolve] { invoke_noexcept([&] { resolve(false); }); }).detach();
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
        if (closing) closing->close();
        of.closed = true;
        if (!of.writing) entries_.erase(found);
    }

    void each_socket(void (broker_socket::*step)() noexcept) noexcept {
        for (const auto& [id, of] : entries_) {
            if (const auto open = of.socket.lock()) ((*open).*step)();
        }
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
        bool ready = false;
        bool writing = false;
        bool closed = false;
    };

    void on_resolved(connection_id id, lookup_result found, const std::shared_ptr<socket_listener>& listener) noexcept {
        const auto attempt = entries_.find(id);
        if (attempt == entries_.end()) return;
        if (found.addresses.empty()) {
            listener->on_disconnected(id, errc::connection_failed, found.problem);
            return;
        }
        entry& of = attempt->second;
        of.address_count = found.addresses.size();
        if (const auto skips = first_addresses_.find(of.name); skips != first_addresses_.end())
            of.first_address = skips->second % of.address_count;
        std::ranges::rotate(found.addresses, found.addresses.begin() + static_cast<std::ptrdiff_t>(of.first_address));
        try {
            const auto opened = std::make_shared<broker_socket>(id, of.host, open_stream(), settings_, listener);
            of.socket = opened;
            opened->connect(std::move(found.addresses));
        } catch (const std::exception& problem) {
            listener->on_disconnected(id, errc::connection_failed, problem.what());
        }
    }

    std::unique_ptr<stream> open_stream() const {
        if (streams_) return streams_->open(executor_);
        return std::make_unique<tcp_stream>(executor_);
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
