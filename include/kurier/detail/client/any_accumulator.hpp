#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include <kurier/cluster.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/buffer/erased_policies.hpp>
#include <kurier/detail/buffer/incoming_record.hpp>
#include <kurier/detail/buffer/purge.hpp>
#include <kurier/drained_batch.hpp>
#include <kurier/stats.hpp>
#include <kurier/topic_partition.hpp>

namespace kurier::detail {

class accumulator_core;

/// Hides an `accumulator_core`, so that a file which sends need not compile it. `kurier::accumulator` has the
/// contracts.
class any_accumulator {
public:
    any_accumulator(const config& settings, erased_policies policies, std::uint64_t seed);
    any_accumulator(const any_accumulator&) = delete;
    any_accumulator& operator=(const any_accumulator&) = delete;
    ~any_accumulator();

    send_state& sending() const noexcept { return sending_; }
    accumulator_core& core() const noexcept { return *core_; }
    const config& settings() const noexcept;

    error_code append_or_refuse(slow_append send) noexcept;
    producer_stats stats(time_point now);
    std::size_t purge(const topic_filter& which) noexcept;

    void update(const cluster& snapshot, time_point now);
    void set_producer_id(std::int64_t id, std::int16_t epoch);
    readiness ready(time_point now);
    std::vector<drained_batch> drain(std::int32_t node_id, std::size_t max_bytes, time_point now);
    void complete(const drained_batch& sent, std::int64_t base_offset, time_point now);
    void fail(const drained_batch& sent, error_code error, std::string cause);
    void reenqueue(const drained_batch& sent, error_code error, std::string cause, time_point now);
    void mute(const topic_partition& which, bool muted);
    void expire(time_point now);
    void flush();
    void abort(error_code error);
    bool report(time_point now);

private:
    template <class Decide>
    void give_back(const drained_batch& sent, Decide decide);

    const std::unique_ptr<accumulator_core> core_;
    send_state& sending_;
};

}  // namespace kurier::detail
