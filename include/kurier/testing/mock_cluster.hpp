#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <algorithm>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <kurier/broker_errc.hpp>
#include <kurier/detail/util/start_thread.hpp>
#include <kurier/testing/detail/broker_server.hpp>
#include <kurier/testing/mock_types.hpp>

namespace kurier::testing {

/// Kafka brokers inside the process, on loopback, for testing code that produces. They check requests as Kafka does,
/// keep everything in memory, and fail on demand. They serve producers only: a test reads the log through `records`.
///
/// The cluster has a thread of its own. Any thread may call any member, and the change has been made when the call
/// returns. Naming a broker, topic or partition that does not exist throws `std::invalid_argument`.
class mock_cluster {
public:
    using milliseconds = std::chrono::milliseconds;

    static constexpr milliseconds default_wait{10'000};

    /// Throws `boost::system::system_error` if it cannot listen.
    explicit mock_cluster(cluster_options options = {}) : shared_(std::move(options)) {
        for (std::int32_t id = 0; id < state().options.brokers; ++id) servers_.emplace_back(io_, shared_, id);
        thread_ = detail::start_thread("kurier-mock", [this] {
            const auto keep_running = boost::asio::make_work_guard(io_);
            io_.run();
        });
    }

    mock_cluster(const mock_cluster&) = delete;
    mock_cluster& operator=(const mock_cluster&) = delete;

    ~mock_cluster() {
        io_.stop();
        thread_.join();
    }

    /// Where all brokers listen, as a value for `bootstrap.servers`.
    std::string bootstrap_servers() const {
        std::string list = address(0);
        for (std::int32_t id = 1; id < state().options.brokers; ++id) list += "," + address(id);
        return list;
    }

    /// Where one broker listens: "127.0.0.1:port" or "[::1]:port".
    std::string address(std::int32_t broker) const {
        return (state().options.ipv6 ? "[::1]:" : "127.0.0.1:") + std::to_string(port(broker));
    }

    std::uint16_t port(std::int32_t broker) const {
        const auto held = lock();
        return server(broker).endpoint().port();
    }

    /// Lets the brokers read batches in this codec. They refuse all others, so that a test links only what it uses.
    template <compressor Codec>
    void add_codec(Codec codec) {
        const auto held = lock();
        shared_.model.add_codec(std::move(codec));
    }

    // Topics

    /// Partition `p` starts with broker `p % brokers` as its leader.
    void create_topic(std::string_view topic, const topic_options& options = {}) {
        const auto held = lock();
        state().create_topic(topic, options);
    }

    /// `partitions` is the new total.
    void grow_topic(std::string_view topic, std::int32_t partitions) {
        const auto held = lock();
        state().grow_topic(topic, partitions);
    }

    /// A topic that is made again under the same name has a new id.
    void delete_topic(std::string_view topic) {
        const auto held = lock();
        state().delete_topic(topic);
    }

    /// Answers TOPIC_AUTHORIZATION_FAILED for this name, whether or not the topic exists, until `allow_topic`.
    void deny_topic(std::string_view topic) {
        const auto held = lock();
        state().denied_topics.emplace(topic);
    }
    void allow_topic(std::string_view topic) {
        const auto held = lock();
        state().denied_topics.erase(std::string{topic});
    }

    // What has happened

    /// A topic's records, by partition and then by offset.
    std::vector<stored_record> records(std::string_view topic, isolation level = isolation::read_uncommitted) const {
        const auto held = lock();
        std::vector<stored_record> all;
        for (const auto& each : state().topic(topic).partitions) copy_records(each.log, level, all);
        return all;
    }

    std::vector<stored_record> records(std::string_view topic, std::int32_t partition,
                                       isolation level = isolation::read_uncommitted) const {
        const auto held = lock();
        std::vector<stored_record> all;
        copy_records(state().partition(topic, partition).log, level, all);
        return all;
    }

    /// The offset that a committed transaction gave this group, if any did.
    std::optional<std::int64_t> committed_offset(std::string_view group, std::string_view topic,
                                                 std::int32_t partition) const {
        const auto held = lock();
        return shared_.model.coordinator.committed_offset({std::string{group}, std::string{topic}, partition});
    }

    /// All requests of a kind, in the order of arrival. The filter's `skip` and `count` play no part.
    std::vector<received_request> requests(const request_filter& filter = {}) const {
        const auto held = lock();
        std::vector<received_request> chosen;
        for (const received_request& each : shared_.requests) {
            if (detail::mock::matches(filter, each)) chosen.push_back(each);
        }
        return chosen;
    }

    /// Waits until the topic, which need not exist yet, holds `count` records, committed or not. False at the timeout.
    [[nodiscard]] bool wait_for_records(std::string_view topic, std::size_t count,
                                        milliseconds timeout = default_wait) const {
        return wait(timeout, [&] {
            const detail::mock::topic_state* found = state().find_topic(topic);
            if (found == nullptr) return count == 0;
            std::size_t stored = 0;
            for (const auto& each : found->partitions) stored += each.log.record_count();
            return stored >= count;
        });
    }

    /// Waits until `skip + count` requests of a kind have arrived since the cluster began. False at the timeout.
    [[nodiscard]] bool wait_for_requests(const request_filter& filter, milliseconds timeout = default_wait) const {
        std::size_t seen = 0;
        std::size_t matched = 0;
        return wait(timeout, [&] {
            for (; seen < shared_.requests.size(); ++seen) {
                if (detail::mock::matches(filter, shared_.requests[seen])) ++matched;
            }
            return matched >= filter.skip && matched - filter.skip >= filter.count;
        });
    }

    // Faults of single requests. A request meets at most one: the oldest whose filter chooses it.

    /// Answers with `error` and does nothing. A filter's topic and partition spare the other parts of the request.
    void fail_request(request_filter filter, broker_errc error) { plan(std::move(filter), {.injected = {error}}); }

    /// Does what is asked, and answers with `error` all the same.
    void fail_reply(request_filter filter, broker_errc error) { plan(std::move(filter), {.injected = {error, true}}); }

    /// Closes the connection and does nothing.
    void drop_request(request_filter filter) { plan(std::move(filter), {.drop_request = true}); }

    /// Does what is asked, and closes the connection without an answer.
    void drop_reply(request_filter filter) { plan(std::move(filter), {.drop_reply = true}); }

    /// Acts late, even if the client has closed the connection by then. Requests behind it on the connection wait.
    void delay_request(request_filter filter, milliseconds delay) { plan(std::move(filter), {.request_delay = delay}); }

    /// Acts at once, and answers late.
    void delay_reply(request_filter filter, milliseconds delay) { plan(std::move(filter), {.reply_delay = delay}); }

    /// Like `delay_request`, until `release_requests`.
    void hold_request(request_filter filter) { plan(std::move(filter), {.hold = true}); }

    /// Acts on all requests that are being held.
    void release_requests() {
        for (std::int32_t id = 0; id < state().options.brokers; ++id) on_server(id, [](auto& it) { it.release(); });
    }

    /// Answers with a throttle time, and reads nothing from the connection until it has passed.
    void throttle(request_filter filter, milliseconds time) { plan(std::move(filter), {.throttle = time}); }

    /// Forgets the faults above that have not struck yet.
    void clear_faults() {
        const auto held = lock();
        shared_.faults.clear();
    }

    // Faults of brokers

    /// Closes its connections and refuses new ones. What it leads or coordinates is unavailable until it starts again
    /// or the role is moved.
    void stop_broker(std::int32_t broker) {
        on_server(broker, [](auto& it) { it.stop(); });
    }

    void start_broker(std::int32_t broker) {
        on_server(broker, [](auto& it) { it.start(false); });
    }

    /// Stops it if it runs, and starts it at another port, which it advertises.
    void relocate_broker(std::int32_t broker) {
        on_server(broker, [](auto& it) { it.start(true); });
    }

    /// It still accepts connections and stays in the metadata, but reads and answers nothing until `thaw_broker`.
    void freeze_broker(std::int32_t broker) {
        on_server(broker, [](auto& it) { it.set_frozen(true); });
    }

    void thaw_broker(std::int32_t broker) {
        on_server(broker, [](auto& it) { it.set_frozen(false); });
    }

    void close_connections(std::int32_t broker) {
        on_server(broker, [](auto& it) { it.disconnect(); });
    }

    /// Starts the cluster afresh, as a container without a volume does: at the same addresses and with the same id, but
    /// without its connections, topics, transactions, offsets and denials. Producer ids are given out from the start
    /// again, and topic ids never. A stopped broker stays stopped.
    void wipe() {
        on_own_thread([this] {
            for (detail::mock::broker_server& each : servers_) each.restart_if_running();
            shared_.model.wipe();
        });
    }

    /// Tells clients to find the broker there. It goes on listening where it did.
    void advertise(std::int32_t broker, std::string host, std::uint16_t port) {
        const auto held = lock();
        state().broker(broker).host = std::move(host);
        state().broker(broker).port = port;
    }

    /// Offers only these versions of an API, on one broker or on all, and closes a connection that uses another.
    void limit_versions(api_key api, std::int16_t min, std::int16_t max, std::optional<std::int32_t> broker = {}) {
        const auto held = lock();
        if (broker) {
            state().limit_versions(*broker, api, min, max);
            return;
        }
        for (std::int32_t id = 0; id < state().options.brokers; ++id) state().limit_versions(id, api, min, max);
    }

    // Faults of partitions and transactions

    /// Raises the leader epoch. With `broker` -1 the partition has no leader.
    void move_leader(std::string_view topic, std::int32_t partition, std::int32_t broker) {
        const auto held = lock();
        state().move_leader(topic, partition, broker);
    }

    /// The partition forgets its producers' epochs and sequences, as when producer ids expire.
    void forget_producers(std::string_view topic, std::int32_t partition) {
        const auto held = lock();
        state().partition(topic, partition).log.forget_producers();
    }

    /// Loses the batch that holds `offset` and all later ones, as an unclean leader election can.
    void truncate_log(std::string_view topic, std::int32_t partition, std::int64_t offset) {
        const auto held = lock();
        state().partition(topic, partition).log.truncate(offset);
    }

    /// One broker coordinates all transactions: at first, broker 0.
    void move_transaction_coordinator(std::int32_t broker) {
        const auto held = lock();
        state().transaction_coordinator = checked(broker);
    }

    /// One broker coordinates all groups: at first, the last.
    void move_group_coordinator(std::int32_t broker) {
        const auto held = lock();
        state().group_coordinator = checked(broker);
    }

    /// Aborts this id's open transaction now, as `transaction.timeout.ms` would.
    void expire_transaction(std::string_view transactional_id) {
        const auto held = lock();
        shared_.model.coordinator.expire(std::string{transactional_id});
    }

private:
    // Timeouts of transactions are noticed whenever someone looks.
    std::unique_lock<std::mutex> lock() const {
        std::unique_lock held{shared_.mutex};
        shared_.model.coordinator.advance(instant::now().wall);
        return held;
    }

    detail::mock::cluster_state& state() const { return shared_.model.state; }

    std::int32_t checked(std::int32_t broker) const {
        state().broker(broker);
        return broker;
    }

    detail::mock::broker_server& server(std::int32_t broker) const {
        return servers_[static_cast<std::size_t>(checked(broker))];
    }

    void plan(request_filter filter, detail::mock::fault effect) {
        if (filter.broker) checked(*filter.broker);
        const auto held = lock();
        shared_.faults.add(std::move(filter), std::move(effect));
    }

    void on_server(std::int32_t broker, void (*action)(detail::mock::broker_server&)) {
        on_own_thread([target = &server(broker), action] { action(*target); });
    }

    // Sockets are touched only on the cluster's thread.
    void on_own_thread(std::function<void()> action) {
        std::packaged_task<void()> task{[this, action = std::move(action)] {
            const auto held = lock();
            action();
            shared_.changed.notify_all();
        }};
        std::future<void> done = task.get_future();
        boost::asio::post(io_, [task = std::move(task)]() mutable { task(); });
        done.get();
    }

    bool wait(milliseconds timeout, const std::function<bool()>& reached) const {
        auto held = lock();
        return shared_.changed.wait_until(held, detail::after(std::chrono::steady_clock::now(), timeout), reached);
    }

    static void copy_records(const detail::mock::partition_log& log, isolation level, std::vector<stored_record>& out) {
        log.read(level, [&](const auto& batch) { out.insert(out.end(), batch.records.begin(), batch.records.end()); });
    }

    mutable detail::mock::shared_cluster shared_;
    boost::asio::io_context io_{1};
    mutable std::deque<detail::mock::broker_server> servers_;
    std::thread thread_;
};

}  // namespace kurier::testing
