// Threads race each other on one producer, under the thread sanitizer. KURIER_SEED repeats a run's choices.

#include <atomic>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <cstdlib>
#include <map>
#include <random>
#include <thread>

#include <kurier/compression/lz4.hpp>
#include <kurier/producer.hpp>
#include <kurier/testing/mock_cluster.hpp>

#include "support/catch.hpp"

namespace stress_tests {

using namespace kurier;
using namespace std::chrono_literals;

struct with_lz4 : default_policies {
    using compressor = lz4_compressor;
};

constexpr std::size_t senders = 4;
constexpr std::size_t records_each = 1500;

struct fate {
    bool accepted = false;
    int reports = 0;
    bool given_back = true;  // If it failed.
    delivery outcome;
};

/// Senders, a flusher, a saboteur and perhaps a purger at work until someone closes the producer.
class race {
public:
    explicit race(unsigned seed) : random_(seed), close_after_(random_() % (senders * records_each * 5 / 4)) {
        brokers_.add_codec(lz4_compressor{});
        settings_.set("bootstrap.servers", brokers_.bootstrap_servers());
        settings_.linger = std::chrono::milliseconds{random_() % 3};
        settings_.batch_size_bytes = std::size_t{200} << random_() % 8;
        settings_.buffer_memory_bytes = std::size_t{64} << 10 << random_() % 4;
        settings_.retry_backoff = settings_.reconnect_backoff = 1ms;
        settings_.retry_backoff_max = settings_.reconnect_backoff_max = 5ms;
        settings_.log.level = log_level::off;
        brokers_.create_topic("t", {.partitions = 5});
    }

    template <class Producer>
    void run(Producer& shared) {
        const timeout patience = random_() % 2 == 0 ? timeout{0s} : timeout{60s};
        auto writer = shared.make_writer({.ring_bytes = 4096, .wake_when_idle = random_() % 2 == 0});
        std::vector<std::jthread> threads;
        for (std::size_t sender = 0; sender < senders; ++sender)
            threads.emplace_back([&, sender] { send_all(shared, sender, patience, writer); });
        threads.emplace_back([&] {
            while (running_ > 0) {
                shared.async_flush(boost::asio::use_future).wait();
                snapshots_ += shared.stats().topics.size() + shared.cluster().nodes().size();
            }
        });
        if (random_() % 2 == 0) {
            threads.emplace_back([&] {
                for (std::size_t next = 0; running_ > 0; std::this_thread::yield()) {
                    if (sent_ < next) continue;
                    next = sent_ + 300;
                    static_cast<void>(next % 2 == 0 ? shared.purge() : shared.purge("t"));
                }
            });
        }
        for (int fault = 0; fault < 5 && running_ > 0; ++fault) {
            brokers_.drop_reply({.api = testing::api_key::produce, .skip = random_() % 10});
            brokers_.move_leader("t", static_cast<std::int32_t>(random_() % 5),
                                 static_cast<std::int32_t>(random_() % 3));
            shared.async_flush(boost::asio::use_future).wait();
        }
        threads.clear();
        shared.async_close(boost::asio::use_future).wait();
    }

    void check() const {
        std::map<std::size_t, const testing::stored_record*> stored;
        std::map<std::pair<std::size_t, std::int32_t>, std::size_t> last;
        const std::vector<testing::stored_record> log = brokers_.records("t");
        for (const testing::stored_record& each : log) {
            const std::size_t number = std::stoul(*each.value);
            REQUIRE(stored.emplace(number, &each).second);
            REQUIRE(std::exchange(last[{number / records_each, each.partition}], number + 1) <= number);
        }
        for (std::size_t number = 0; number < fates_.size(); ++number) {
            const auto& [accepted, reports, given_back, outcome] = fates_[number];
            REQUIRE(given_back);
            REQUIRE(reports == (accepted ? 1 : 0));
            if (outcome.persistence() == persistence::not_written) REQUIRE_FALSE(stored.contains(number));
            if (outcome.persistence() == persistence::written) REQUIRE(stored.at(number)->offset == outcome.offset());
        }
    }

    const config& settings() const noexcept { return settings_; }

private:
    // The first sender has a writer, and the second shares its values.
    template <class Producer>
    void send_all(Producer& shared, std::size_t sender, timeout patience, auto& writer) {
        for (std::size_t number = sender * records_each; number < (sender + 1) * records_each; ++number) {
            const bool large = sender == 1 && number % 50 == 0;
            const auto value =
                std::make_shared<std::string>(std::to_string(number) + std::string(large ? 9000 : number % 200, ' '));
            const record given{
                .topic = "t", .key = number % 2 == 0 ? std::nullopt : bytes_view{*value}, .value = *value};
            const auto callback = [mine = &fates_[number], number](error_code error, const delivery& of) {
                ++mine->reports;
                const std::optional<owned_record> dead = of.failed_record();
                mine->given_back = !error || (dead && dead->value && std::stoul(*dead->value) == number);
                mine->outcome = of;
            };
            if (sender == 0) {
                fates_[number].accepted = !until_there_is_room([&] { return writer.try_send(given, callback); });
            } else if (large) {
                fates_[number].accepted =
                    !until_there_is_room([&] { return shared.try_send_shared(given, value, callback); });
            } else {
                fates_[number].accepted = !send(shared, given, callback);
            }
            if (sent_++ == close_after_) shared.async_close(patience, boost::asio::use_future).wait();
        }
        --running_;
    }

    static error_code until_there_is_room(auto try_send) {
        for (;; std::this_thread::yield()) {
            if (const error_code error = try_send(); error != errc::buffer_full) return error;
        }
    }

    template <class Producer, class Callback>
    static error_code send(Producer& shared, const record& given, Callback callback) {
        if constexpr (requires { shared.send(given); }) {
            return shared.send(given, callback);
        } else {
            std::promise<error_code> accepted;
            auto result = accepted.get_future();
            shared.async_enqueue(given, callback,
                                 [done = std::move(accepted)](error_code error) mutable { done.set_value(error); });
            return result.get();
        }
    }

    std::mt19937 random_;
    const std::size_t close_after_;
    testing::mock_cluster brokers_;
    config settings_;
    std::vector<fate> fates_{senders * records_each};
    std::atomic<std::size_t> sent_{0};
    std::atomic<std::size_t> running_{senders};
    std::size_t snapshots_ = 0;
};

unsigned first_seed() {
    const char* given = std::getenv("KURIER_SEED");  // NOLINT(concurrency-mt-unsafe)
    return given != nullptr ? static_cast<unsigned>(std::stoul(given)) : 1;
}

TEST_CASE("send, flush and close race on a blocking producer, while other threads compress") {
    const unsigned seed = first_seed() + GENERATE(range(0U, 16U));
    CAPTURE(seed);
    race contest{seed};
    {
        boost::asio::thread_pool helpers{2};
        basic_producer<with_lz4> shared{contest.settings()};
        if (seed % 2 == 0) shared.compress_on(helpers.get_executor(), 2);
        contest.run(shared);
    }
    contest.check();
}

TEST_CASE("they race on an asynchronous producer whose loop has several threads") {
    const unsigned seed = first_seed() + GENERATE(range(0U, 6U));
    CAPTURE(seed);
    race contest{seed};
    boost::asio::thread_pool loop{3};
    {
        async_producer shared{loop.get_executor(), contest.settings()};
        contest.run(shared);
    }
    loop.join();
    contest.check();
}

}  // namespace stress_tests
