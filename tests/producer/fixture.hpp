#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <vector>

#include <kurier/producer.hpp>
#include <kurier/testing/mock_cluster.hpp>

#include "support/catch.hpp"

namespace producer_tests {

using namespace kurier;
using namespace kurier::testing;
using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using texts = std::vector<std::string>;

/// What another thread tells a test.
template <class T>
class inbox {
public:
    void add(T item) {
        const std::lock_guard lock{mutex_};
        items_.push_back(std::move(item));
        changed_.notify_all();
    }

    std::vector<T> all() const {
        const std::lock_guard lock{mutex_};
        return items_;
    }

    std::vector<T> wait_for(std::size_t count) const {
        std::unique_lock lock{mutex_};
        REQUIRE(changed_.wait_for(lock, 30s, [&] { return items_.size() >= count; }));
        return items_;
    }

private:
    mutable std::mutex mutex_;
    mutable std::condition_variable changed_;
    std::vector<T> items_;
};

struct told {
    error_code error;
    delivery outcome;

    std::string cause() const { return std::string{outcome.cause()}; }
};

inline texts numbers(int from, int to) {
    texts made;
    for (int i = from; i < to; ++i) made.push_back(std::to_string(i));
    return made;
}

/// Three brokers, with the topic "t", whose partition `p` is on broker `p`; and settings that retry quickly.
struct fixture {
    explicit fixture(cluster_options options = {}) : brokers(std::move(options)) {
        brokers.create_topic("t", {.partitions = 3});
        settings.set("bootstrap.servers", brokers.bootstrap_servers());
        settings.retry_backoff = settings.reconnect_backoff = 5ms;
        settings.retry_backoff_max = settings.reconnect_backoff_max = 50ms;
        settings.close_timeout = 100ms;
        settings.log.write = [this](log_level, std::string_view line) { log.add(std::string{line}); };
        settings.on_error = [this](error_code error, const delivery& of) { unheard.add({error, of}); };
    }

    auto note() {
        return [this](error_code error, const delivery& of) { outcomes.add({error, of}); };
    }

    /// Sends the values `from` to `to - 1`.
    void send_numbers(producer& sender, int from, int to, std::int32_t partition = 0, std::string_view topic = "t") {
        for (const std::string& value : numbers(from, to))
            REQUIRE_FALSE(sender.send({.topic = topic, .key = "k", .value = value, .partition = partition}, note()));
    }

    texts stored(std::int32_t partition = 0, std::string_view topic = "t",
                 isolation level = isolation::read_uncommitted) const {
        texts values;
        for (const stored_record& each : brokers.records(topic, partition, level))
            values.push_back(each.value.value_or("null"));
        return values;
    }

    mock_cluster brokers;
    config settings;
    inbox<told> outcomes;
    inbox<told> unheard;
    inbox<std::string> log;
};

inline const request_filter next_produce{.api = api_key::produce};
inline const request_filter every_produce{.api = api_key::produce, .count = always};

}  // namespace producer_tests
