#pragma once

// It links nothing, and needs the headers of nlohmann/json.

#include <kurier/detail/util/prerequisites.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <future>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <kurier/detail/util/deadlines.hpp>
#include <kurier/detail/util/start_thread.hpp>
#include <kurier/testing/detail/registry_server.hpp>
#include <kurier/testing/mock_registry_types.hpp>

namespace kurier::testing {

/// A schema registry inside the process, on loopback, with the part of Confluent's REST API that serializers and
/// deserializers use. It parses no schema, so it checks neither validity nor compatibility: `refuse` stands in for
/// both.
///
/// It has a thread of its own. Any thread may call any member, and the change has been made when the call returns.
class mock_registry {
public:
    using milliseconds = std::chrono::milliseconds;

    static constexpr milliseconds default_wait{10'000};

    /// Throws `boost::system::system_error` if it cannot listen.
    mock_registry() : thread_(detail::start_thread("kurier-mock", [this] { io_.run(); })) {}

    mock_registry(const mock_registry&) = delete;
    mock_registry& operator=(const mock_registry&) = delete;

    ~mock_registry() {
        io_.stop();
        thread_.join();
    }

    /// The value for `schema.registry.url`.
    std::string url() const { return url_; }

    /// Registers a schema, as another program would, and gives its id. Ids count from 1, and the same schema has the
    /// same id under every subject. Throws `std::invalid_argument` for an empty subject or text, an unknown type, a
    /// reference to a version that does not exist, or a rule set that is not a JSON object.
    std::int32_t add_schema(std::string_view subject, const new_schema& schema) {
        const auto held = lock();
        return shared_.model.store.add(std::string{subject}, schema).id;
    }

    // What has happened

    /// In sorted order.
    std::vector<std::string> subjects() const {
        const auto held = lock();
        return shared_.model.store.subjects();
    }

    /// Oldest first. Empty if there is no such subject.
    std::vector<stored_schema> versions(std::string_view subject) const {
        const auto held = lock();
        if (!shared_.model.store.has_version(subject, 1)) return {};
        return shared_.model.store.versions(subject);
    }

    /// In the order of arrival, with those that were refused or are being held.
    std::vector<registry_request> requests() const {
        const auto held = lock();
        return shared_.model.requests;
    }

    /// Waits until `count` requests have arrived since the registry began. False at the timeout.
    [[nodiscard]] bool wait_for_requests(std::size_t count, milliseconds timeout = default_wait) const {
        auto held = lock();
        const auto deadline = detail::after(std::chrono::steady_clock::now(), timeout);
        return shared_.changed.wait_until(held, deadline, [&] { return shared_.model.requests.size() >= count; });
    }

    // Faults

    /// Answers every request that names the subject with this error, until `allow`. The code is Confluent's, such as
    /// 40901 for an incompatible schema. Its first three digits are the HTTP status, and must be from 400 to 599.
    void refuse(std::string_view subject, int error_code, std::string_view message) {
        const detail::mock::registry_error error{error_code, std::string{message}};
        if (error.status() < 400 || error.status() > 599)
            throw std::invalid_argument{"the error code " + std::to_string(error_code) + " starts with no HTTP error"};
        const auto held = lock();
        shared_.model.refusals.insert_or_assign(std::string{subject}, error);
    }

    void allow(std::string_view subject) {
        const auto held = lock();
        shared_.model.refusals.erase(std::string{subject});
    }

    /// While it is not available, it answers 503.
    void set_available(bool available) {
        const auto held = lock();
        shared_.model.available = available;
    }

    /// Answers 401 unless the Authorization header has this value, such as "Bearer abc". An empty one lets all in.
    void require_authorization(std::string value) {
        const auto held = lock();
        shared_.model.required_authorization = std::move(value);
    }

    /// Neither acts on a request nor answers it until `release`.
    void hold() {
        const auto held = lock();
        shared_.model.holds_all = true;
    }

    /// The same for the requests that name this subject.
    void hold(std::string_view subject) {
        const auto held = lock();
        shared_.model.held_subjects.emplace(subject);
    }

    /// Ends all holds, and serves what they kept as if it had just arrived, even if the client has gone.
    void release() {
        std::packaged_task<void()> task{[this] { server_.release(); }};
        std::future<void> done = task.get_future();
        boost::asio::post(io_, [task = std::move(task)]() mutable { task(); });
        done.get();
    }

private:
    std::unique_lock<std::mutex> lock() const { return std::unique_lock{shared_.mutex}; }

    mutable detail::mock::shared_registry shared_;
    boost::asio::io_context io_{1};
    detail::mock::registry_server server_{io_, shared_};
    std::string url_ = "http://127.0.0.1:" + std::to_string(server_.port());
    std::thread thread_;
};

}  // namespace kurier::testing
