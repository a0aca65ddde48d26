#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>

#include <kurier/buffer_pool.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/buffer/compressor_pool.hpp>
#include <kurier/detail/config/fault_list.hpp>
#include <kurier/detail/config/for_topic.hpp>
#include <kurier/detail/wire/record_format.hpp>
#include <kurier/partitioner.hpp>

namespace kurier::detail {

/// How full a request gets. Event Hubs hangs up on one just short of 1 MiB, which is the default limit.
constexpr std::size_t request_fill_bytes(std::size_t max_request_bytes) noexcept {
    if (max_request_bytes > (std::size_t{1} << 20)) return max_request_bytes;
    return std::min<std::size_t>(max_request_bytes, 1'000'000);
}

/// The settings that may differ from topic to topic, as they hold for one.
struct topic_settings {
    std::chrono::microseconds linger{};
    bool has_own_linger = false;  ///< Such a linger is never stretched.
    bool lingers_less = false;    ///< Than other topics, whose ticks it therefore cannot wait for.
    std::chrono::milliseconds delivery_timeout{};
    std::int32_t retries = 0;
    bool leader_changes_use_retries = true;
    std::size_t batch_limit = 0;            ///< The most bytes of records in a batch, unless it has only one.
    compressor_pool* compressor = nullptr;  ///< Null without a codec.
    runtime_partitioner partitioner{};      ///< For a producer that has this policy.
    bool ignores_keys = false;

    /// The block that a batch of one such record needs. One that is too large for the reserve brings the room to
    /// compress into with it, behind its bytes.
    std::size_t block_for(std::size_t record_bytes) const {
        const bool brings_room = compressor != nullptr && record_bytes > batch_limit;
        return buffer_pool::block_size(record_bytes + (brings_room ? compressor->model().bound(record_bytes) : 0));
    }
};

/// The settings of every topic. They never change, so they can be read without the lock.
class topic_settings_table {
public:
    /// Throws `config_error` if a topic's settings ask for what the policies cannot do.
    topic_settings_table(const config& all, erased_policies& policies) {
        usual_ = resolve(all);
        usual_.compressor = keep(std::move(policies.compressor));
        summarize(usual_);

        const config general = settings::with_topic_settings(all, {});
        settings::fault_list faults;
        for (const auto& entry : all.topics)
            faults.check([&] { add(entry.first, entry.second, general, policies); }, "topic[" + entry.first + "].");
        faults.throw_if_any();
    }

    topic_settings_table(const topic_settings_table&) = delete;
    topic_settings_table& operator=(const topic_settings_table&) = delete;

    const topic_settings& of(std::string_view topic) const noexcept {
        const auto found = by_topic_.find(topic);
        return found != by_topic_.end() ? found->second : usual_;
    }

    // Over all topics.

    std::chrono::microseconds shortest_linger() const noexcept { return shortest_linger_; }
    std::chrono::milliseconds longest_delivery_timeout() const noexcept { return longest_delivery_timeout_; }
    std::size_t largest_batch_limit() const noexcept { return largest_batch_limit_; }
    bool any_compressed() const noexcept { return codecs_ != 0; }
    bool any_uses(compression_type codec) const noexcept { return (codecs_ & bit_of(codec)) != 0; }

private:
    using level = std::optional<int>;
    using compression_choice = std::tuple<std::optional<compression_type>, level, level, level, level>;

    static unsigned bit_of(compression_type codec) noexcept { return 1U << static_cast<unsigned>(codec); }

    static compression_choice compression_of(const config& given) noexcept {
        return {given.compression, given.compression_level, given.gzip_level, given.lz4_level, given.zstd_level};
    }

    static topic_settings resolve(const config& given) noexcept {
        runtime_partitioner partitioner;
        partitioner.configure(given);
        const std::size_t with_header = std::min(
            {given.batch_size_bytes, request_fill_bytes(given.max_request_bytes), given.buffer_memory_bytes / 16});
        return {.linger = given.linger,
                .delivery_timeout = given.delivery_timeout,
                .retries = given.retries,
                .leader_changes_use_retries = given.leader_changes_use_retries,
                .batch_limit = std::max(with_header, batch_header_bytes) - batch_header_bytes,
                .partitioner = partitioner,
                .ignores_keys = given.partitioner_ignores_keys};
    }

    void add(const std::string& topic, const topic_config& own, const config& general,
             const erased_policies& policies) {
        const config given = settings::with_topic_settings(general, own);
        topic_settings made = resolve(given);
        made.has_own_linger = own.linger.has_value();
        made.lingers_less = given.linger < general.linger;
        if (given.partitioner != general.partitioner) policies.partitioner.check_for_topic(given);
        const bool as_usual = compression_of(given) == compression_of(general);
        made.compressor = as_usual ? usual_.compressor : pool_for(given, *policies.unconfigured_compressor);
        summarize(by_topic_.emplace(topic, made).first->second);
    }

    // Topics that agree share their copies, which may be large.
    compressor_pool* pool_for(const config& given, const any_compressor& policy) {
        if (given.compression == compression_type::none) return nullptr;
        for (const auto& [choice, pool] : choices_) {
            if (choice == compression_of(given)) return pool;
        }
        std::unique_ptr<any_compressor> copy = policy.clone();
        copy->configure(given);
        return choices_.emplace_back(compression_of(given), keep(std::move(copy))).second;
    }

    compressor_pool* keep(std::unique_ptr<any_compressor> model) {
        compressor_pool& pool = pools_.emplace_back(std::move(model));
        return pool.type() != compression_type::none ? &pool : nullptr;
    }

    void summarize(const topic_settings& one) noexcept {
        shortest_linger_ = std::min(shortest_linger_, one.linger);
        longest_delivery_timeout_ = std::max(longest_delivery_timeout_, one.delivery_timeout);
        largest_batch_limit_ = std::max(largest_batch_limit_, one.batch_limit);
        if (one.compressor != nullptr) codecs_ |= bit_of(one.compressor->type());
    }

    std::list<compressor_pool> pools_;
    std::list<std::pair<compression_choice, compressor_pool*>> choices_;
    topic_settings usual_;
    std::map<std::string, topic_settings, std::less<>> by_topic_;

    std::chrono::microseconds shortest_linger_ = std::chrono::microseconds::max();
    std::chrono::milliseconds longest_delivery_timeout_{};
    std::size_t largest_batch_limit_ = 0;
    unsigned codecs_ = 0;
};

}  // namespace kurier::detail
