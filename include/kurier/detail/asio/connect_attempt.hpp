#pragma once

#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/system/system_error.hpp>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/asio/lent_parts.hpp>
#include <kurier/detail/asio/socket_connector.hpp>
#include <kurier/detail/util/failure.hpp>

namespace kurier::detail {

/// One call of a user's connector. The network and the `connect_request` share it. Any thread may answer it; all else
/// is for the executor.
class connect_attempt final : public pending_connect, public std::enable_shared_from_this<connect_attempt> {
public:
    connect_attempt(const asio::any_io_executor& executor, connect_order order, std::shared_ptr<void> connector)
        : order_(std::move(order)), parts_(lent_parts::make(executor, std::move(connector))) {}

    connect_attempt(const connect_attempt&) = delete;
    connect_attempt& operator=(const connect_attempt&) = delete;
    ~connect_attempt() { parts_->give_back(); }

    const connect_order& order() const noexcept { return order_; }
    asio::ip::tcp::socket& socket() noexcept { return *parts_->socket; }
    bool ended() const noexcept { return ended_; }

    const std::string& dialled() const noexcept override { return dialled_; }
    void set_dialled(std::string where) noexcept { dialled_ = std::move(where); }

    void succeed() noexcept { answer(true, nullptr); }

    void fail(std::string_view reason) noexcept {
        if (!answered_) answer(false, text_of([&] { return "the connector failed: " + printable(reason); }));
    }

    void fail(const std::exception_ptr& thrown) noexcept {
        if (!invoke_noexcept([&] { fail(words_of(thrown)); })) answer(false, nullptr);
    }

    void on_end(std::function<void()> hook) {
        parts_->at_end.push_back(std::move(hook));
        if (ended_) asio::post(socket().get_executor(), [self = shared_from_this()] { self->run_hooks(); });
    }

    void end() noexcept override {
        if (std::exchange(ended_, true)) return;
        error_code ignored;
        socket().close(ignored);
        order_.box->post_serial([self = shared_from_this()] { self->run_hooks(); });
    }

private:
    // Boost adds the error's number, and the place in its own source that made it.
    static std::string words_of(const std::exception_ptr& thrown) {
        try {
            std::rethrow_exception(thrown);
        } catch (const boost::system::system_error& problem) {
            const std::string words = problem.what();
            return words.substr(0, words.find(" [" + problem.code().to_string()));
        } catch (const std::exception& problem) {
            return problem.what();
        } catch (...) {
            return "it threw something that is no std::exception";
        }
    }

    // If there is no memory to post it, the attempt runs into its timeout.
    void answer(bool connected, shared_text cause) noexcept {
        if (answered_.exchange(true)) return;
        order_.box->post_serial([weak = weak_from_this(), connected, cause = std::move(cause)] {
            if (const auto self = weak.lock(); self && !self->ended_) self->pass_on(connected, view_of(cause));
        });
    }

    void pass_on(bool connected, std::string_view cause) noexcept {
        if (!connected) {
            order_.on_answer(nullptr, cause);
        } else if (invoke_noexcept([this] { check_socket(); })) {
            order_.on_answer(&socket(), {});
        } else {
            order_.on_answer(nullptr, "the connector completed with a socket that is not connected");
        }
        end();
    }

    void check_socket() {
        const asio::ip::tcp::endpoint peer = socket().remote_endpoint();
        if (!dialled_.empty()) return;
        dialled_ = host_and_port({peer.address().to_string(), peer.port()});
        order_.options.apply_to(socket());
    }

    void run_hooks() noexcept {
        for (const auto& hook : std::exchange(parts_->at_end, {})) invoke_noexcept(hook);
    }

    const connect_order order_;
    const std::shared_ptr<lent_parts> parts_;
    std::string dialled_;
    std::atomic<bool> answered_ = false;
    bool ended_ = false;
};

}  // namespace kurier::detail
