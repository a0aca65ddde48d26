#pragma once

// One producer's network. A connection keeps its bytes in order, as TCP does, and can fail at any point.

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <kurier/network.hpp>

#include "answers.hpp"
#include "failing_new.hpp"

namespace sim {

/// What the network has to tell a sender.
class listener {
public:
    virtual void on_connected(kurier::connection_id id) = 0;
    virtual void on_written(kurier::connection_id id) = 0;
    virtual void on_received(kurier::connection_id id, std::span<const std::byte> received) = 0;
    virtual void on_disconnected(kurier::connection_id id, kurier::error_code error) = 0;

protected:
    ~listener() = default;
};

class wires final : public kurier::network {
public:
    wires(world& in, const scenario& plan, brokers& cluster, answers& service, listener& sender)
        : world_(in), dice_(in.dice), plan_(plan), brokers_(cluster), answers_(service), sender_(sender) {}

    void connect(kurier::connection_id id, const kurier::node& address) override {
        const own_code outside;
        const std::optional<std::int32_t> broker = brokers_.at(address);
        world_.note("connect", id, address.host, address.port, broker.value_or(-1));
        wire& line = wires_[id] = {.id = id, .broker = broker.value_or(0)};
        line.life = brokers_.process_of(line.broker).life;
        if (strikes(plan_.rates.lost)) return world_.note("connect unanswered", id);
        if (!broker) return cut(line);
        if ((admitted || plan_.hostile()) && strikes(plan_.rates.refused_login)) {
            world_.note("login refused", id);
            return cut(line, kurier::errc::tls_client_rejected);
        }
        to_sender(line, latency(), [this, id] { sender_.on_connected(id); });
    }

    void write(kurier::connection_id id, std::span<const std::span<const std::byte>> pieces) override {
        const own_code outside;
        wire& line = wires_.at(id);
        if (line.closed || !line.writing.empty()) return world_.violate("a write on a connection that cannot take one");
        line.writing.assign(pieces.begin(), pieces.end());
        line.as_handed_over = joined(pieces);
        const std::vector<bytes> requests = frames_of(line.as_handed_over);
        if (requests.size() > 1) world_.note("several requests in a write", id);
        for (const bytes& frame : requests) answers_.inspect(line.broker, frame);
        const bool slow = strikes(plan_.rates.late / 2);
        if (slow) world_.note("write stalled", id);
        world_.in(slow ? long_delay() : dice_.up_to(100us), [this, &line] { end_write(line); });
    }

    void close(kurier::connection_id id) override {
        const own_code outside;
        world_.note("close", id);
        wire& line = wires_.at(id);
        if (std::exchange(line.closed, true)) world_.violate("a connection was closed twice");
        if (!line.writing.empty()) world_.in(dice_.up_to(20ms), [this, &line] { end_write(line); });
    }

    std::size_t undelivered_bytes(kurier::connection_id id) noexcept override {
        const wire& line = wires_.find(id)->second;
        const auto left = std::max(duration{}, std::chrono::ceil<duration>(line.link_free - world_.now()));
        return static_cast<std::size_t>(left.count() * plan_.link_bytes_per_second / 1'000'000) +
               (line.writing.empty() ? 0 : line.as_handed_over.size());
    }

    bool admitted = false;  ///< A refusal no longer means that the credentials are wrong.

    bool writing() const {
        return std::ranges::any_of(wires_, [](const auto& entry) { return !entry.second.writing.empty(); });
    }

    bool all_closed() const {
        return std::ranges::all_of(wires_, [](const auto& entry) { return entry.second.closed; });
    }

private:
    struct wire {
        kurier::connection_id id = 0;
        std::int32_t broker = 0;
        std::uint64_t life = 0;
        bool closed = false;  ///< By the sender. What it wrote may still arrive.
        bool dead = false;    ///< Nothing more reaches the broker.
        std::vector<std::span<const std::byte>> writing{};
        bytes as_handed_over{};
        time_point link_free{};  ///< When all that the socket has taken will have arrived.
        time_point last_to_broker{};
        time_point last_to_sender{};
    };

    bool strikes(int rate) { return !world_.calm && dice_.percent(rate); }
    duration latency() { return 50us + dice_.up_to(3ms); }
    duration long_delay() { return dice_.up_to(plan_.settings.request_timeout * dice_.one_of({1, 3, 8})); }

    static bytes joined(std::span<const std::span<const std::byte>> pieces) {
        bytes all;
        for (const auto piece : pieces) all.insert(all.end(), piece.begin(), piece.end());
        return all;
    }

    static std::vector<bytes> frames_of(std::span<const std::byte> written) {
        std::vector<bytes> frames;
        while (!written.empty()) {
            const auto frame = written.first(4 + kurier::detail::load_big<std::uint32_t>(written.data()));
            frames.emplace_back(frame.begin(), frame.end());
            written = written.subspan(frame.size());
        }
        return frames;
    }

    void to_sender(wire& line, duration wait, std::function<void()> news) {
        line.last_to_sender = std::max(line.last_to_sender, world_.now() + wait);
        world_.in_program_at(line.last_to_sender, [&line, news = std::move(news)] {
            if (!line.closed) news();
        });
    }

    void cut(wire& line, kurier::error_code error = kurier::errc::connection_failed) {
        line.dead = true;
        to_sender(line, latency(), [this, &line, error] { sender_.on_disconnected(line.id, error); });
    }

    void end_write(wire& line) {
        if (line.writing.empty()) return;
        const bytes written = joined(std::exchange(line.writing, {}));
        if (written != line.as_handed_over) return world_.violate("bytes changed while they were being written");
        for (bytes& frame : frames_of(written)) {
            if (line.closed && dice_.percent(50)) {
                world_.note("request cut off", line.id);
                break;
            }
            transmit(line, std::move(frame));
        }
        world_.in_program({}, [this, &line] { sender_.on_written(line.id); });
    }

    void transmit(wire& line, bytes frame) {
        const bool late = strikes(plan_.rates.late);
        if (late) world_.note("request late", line.id);
        const bool link_is_slow = plan_.link_bytes_per_second > 0 && (!world_.calm || line.link_free > world_.now());
        line.link_free = std::max(line.link_free, world_.now());
        if (link_is_slow) line.link_free += duration{std::ssize(frame) * 1'000'000 / plan_.link_bytes_per_second};
        to_broker(line, line.link_free + (late ? long_delay() : latency()), std::move(frame));
    }

    void to_broker(wire& line, time_point when, bytes frame) {
        line.last_to_broker = std::max({line.last_to_broker, when, brokers_.process_of(line.broker).frozen_until});
        world_.at(line.last_to_broker, [this, &line, frame = std::move(frame)] { serve(line, frame); });
    }

    void serve(wire& line, const bytes& frame) {
        if (line.dead) return;
        if (line.life != brokers_.process_of(line.broker).life) return cut(line);
        if (strikes(plan_.rates.lost / 2)) return lose(line, "request lost");
        if (line.closed) {
            world_.note("request arrived after its connection was given up", line.id);
            answers_.on_stray_request();
        }
        mock::response response = answers_.to(line.broker, frame);
        if (response.close) return cut(line);
        if (!response.frame.empty()) reply(line, std::move(response.frame));
    }

    void reply(wire& line, bytes frame) {
        const bool late = strikes(plan_.rates.late);
        if (late) world_.note("reply late", line.id);
        const bool lost = strikes(plan_.rates.lost);
        const std::ptrdiff_t size = std::ssize(frame);
        const std::ptrdiff_t split = lost || dice_.percent(10) ? dice_.between<std::ptrdiff_t>(0, size - 1) : size;
        deliver(line, late ? long_delay() : latency(), {frame.begin(), frame.begin() + split});
        lost ? lose(line, "reply cut off") : deliver(line, latency(), {frame.begin() + split, frame.end()});
    }

    void deliver(wire& line, duration wait, bytes part) {
        if (!part.empty())
            to_sender(line, wait, [this, &line, part = std::move(part)] { sender_.on_received(line.id, part); });
    }

    // The sender may or may not be told.
    void lose(wire& line, std::string_view what) {
        world_.note(what, line.id);
        line.dead = true;
        if (dice_.percent(60)) cut(line);
    }

    world& world_;
    chance& dice_;
    const scenario& plan_;
    brokers& brokers_;
    answers& answers_;
    listener& sender_;
    std::map<kurier::connection_id, wire> wires_;
};

}  // namespace sim
