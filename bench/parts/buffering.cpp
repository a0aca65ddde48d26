// The parts that hold records: the pool and the accumulator, with no broker, thread or real clock.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <kurier/accumulator.hpp>
#include <kurier/buffer_pool.hpp>

#include "events.hpp"
#include "support/catch.hpp"

namespace micro {

TEST_CASE("pool") {
    constexpr std::size_t block_bytes = 256 << 10;
    kurier::buffer_pool pool{32 << 20};
    REQUIRE(pool.try_acquire(block_bytes));
    BENCHMARK("take a block and give it back") { return pool.try_acquire(block_bytes).data(); };
}

/// An accumulator that knows of one topic, whose 12 partitions are on one broker.
template <class Policies = kurier::default_policies>
class rig {
public:
    rig() {
        kurier::topic_info topic{.name = "events"};
        for (std::int32_t index = 0; index < 12; ++index) {
            topic.partitions.push_back({.topic = topic.name, .partition = index, .leader = broker});
        }
        batches_.update({{{broker, "localhost", 9092}}, {topic}}, now_.steady);
        batches_.set_producer_id(1, 0);
    }

    void append_events() {
        const auto count = [this](kurier::error_code error, const kurier::delivery& /*where*/) {
            if (!error) ++written_;
        };
        for (const event& each : events()) {
            if (batches_.append({.topic = "events", .key = each.key, .value = each.value}, count, now_)) return;
        }
    }

    /// Returns how many records have been written so far.
    std::size_t complete_all() {
        const auto offset = static_cast<std::int64_t>(written_);  // One that went back would be reported as a loss.
        for (const kurier::drained_batch& each : drain()) batches_.complete(each, offset, now_.steady);
        batches_.report(now_.steady);
        return written_;
    }

    /// Returns how many batches there were.
    std::size_t drain_and_put_back() {
        const std::vector<kurier::drained_batch> drained = drain();
        for (const kurier::drained_batch& each : drained) {
            batches_.reenqueue(each, kurier::errc::request_timeout, {}, now_.steady);
        }
        now_.steady += std::chrono::milliseconds{1};  // The shortest backoff.
        return drained.size();
    }

private:
    static constexpr std::int32_t broker = 1;

    std::vector<kurier::drained_batch> drain() {
        batches_.flush();
        return batches_.drain(broker, 1 << 20, now_.steady);
    }

    kurier::instant now_ = kurier::instant::now();
    std::size_t written_ = 0;
    kurier::accumulator<Policies> batches_{
        {.bootstrap_servers = {"localhost:9092"}, .retry_backoff = {}, .retry_backoff_max = {}}};
};

struct single_threaded_policies : kurier::default_policies {
    using threading = kurier::single_threaded;
};

template <class Policies>
void benchmark_append(const char* name) {
    rig<Policies> accumulator;
    const auto cycle = [&] {
        accumulator.append_events();
        return accumulator.complete_all();
    };
    REQUIRE(cycle() == events().size());
    REQUIRE(cycle() == 2 * events().size());
    BENCHMARK(name) { return cycle(); };
}

TEST_CASE("append") {
    benchmark_append<kurier::default_policies>("append, drain and report 2,000");
    benchmark_append<single_threaded_policies>("the same, single_threaded");
}

TEST_CASE("drain") {
    rig<> accumulator;
    accumulator.append_events();
    BENCHMARK("drain 2,000 records, with CRC") { return accumulator.drain_and_put_back(); };
    CHECK(accumulator.drain_and_put_back() == 12);
    CHECK(accumulator.complete_all() == events().size());
}

}  // namespace micro
