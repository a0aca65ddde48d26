#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/query.hpp>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace kurier::detail {

/// What a `connect_request` refers to that must not outlive the executor's context, as the request itself may. These
/// go with the request or with the context, whichever ends first. Until then they belong to the executor.
class lent_parts {
public:
    static std::shared_ptr<lent_parts> make(const boost::asio::any_io_executor& executor,
                                            std::shared_ptr<void> connector) {
        auto made = std::make_shared<lent_parts>();
        made->socket.emplace(executor);
        made->connector_ = std::move(connector);
        // After the socket, so that this service ends before those that sockets need.
        boost::asio::use_service<lender>(boost::asio::query(executor, boost::asio::execution::context)).add(made);
        return made;
    }

    std::optional<boost::asio::ip::tcp::socket> socket;
    std::vector<std::function<void()>> at_end;

    /// From any thread, once the executor has no more use for them.
    void give_back() noexcept {
        drop_socket();
        drop_user_objects();
    }

private:
    // Handlers that are destroyed with the context may still touch a socket, so those go last.
    class lender final : public boost::asio::execution_context::service {
    public:
        using key_type = lender;

        explicit lender(boost::asio::execution_context& owner) : service(owner) {}
        lender(const lender&) = delete;
        lender& operator=(const lender&) = delete;

        ~lender() override {
            for (const auto& each : lent_) each->drop_socket();
        }

        void add(std::shared_ptr<lent_parts> parts) {
            const std::lock_guard lock{mutex_};
            std::erase_if(lent_, [](const auto& each) { return each->given_back(); });
            lent_.push_back(std::move(parts));
        }

    private:
        void shutdown() override {
            for (const auto& each : lent_) each->drop_user_objects();
        }

        std::mutex mutex_;
        std::vector<std::shared_ptr<lent_parts>> lent_;
    };

    bool given_back() noexcept {
        const std::lock_guard lock{mutex_};
        return !socket && !connector_;
    }

    void drop_socket() noexcept {
        const std::lock_guard lock{mutex_};
        socket.reset();
    }

    // They are destroyed outside the lock, since they may own the request.
    void drop_user_objects() noexcept {
        std::shared_ptr<void> connector;
        std::vector<std::function<void()>> hooks;
        const std::lock_guard lock{mutex_};
        connector.swap(connector_);
        hooks.swap(at_end);
    }

    std::mutex mutex_;
    std::shared_ptr<void> connector_;  // So that its handlers may use `this`.
};

}  // namespace kurier::detail
