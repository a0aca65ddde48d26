#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <kurier/buffer_pool.hpp>
#include <kurier/detail/asio/any_producer.hpp>
#include <kurier/detail/spool/append_ring.hpp>
#include <kurier/spool_options.hpp>
#include <kurier/spool_stats.hpp>

namespace kurier::detail {

struct spool_parts;

/// All of a spool that depends on no policy or handler. `basic_spool` has the contracts.
class any_spool {
public:
    /// What an append needs unless it is unusual, or finds no room.
    struct fast_path {
        append_ring* ring = nullptr;
        std::size_t most_bytes = 0;
        bool takes_keys = false;
        cheap_clock clock{};  ///< Under the ring's lock.
    };

    /// Ends the producer if it throws. `pool` is over the allocator policy.
    any_spool(any_producer& producer, const spool_options& options, std::unique_ptr<buffer_pool> pool,
              outcome_handler interceptors);
    any_spool(const any_spool&) = delete;
    any_spool& operator=(const any_spool&) = delete;

    ~any_spool();

    /// Handlers run between these two, and may use the spool's owner. Both must be called.
    void start() noexcept;
    void end() noexcept;

    fast_path& fast() noexcept { return fast_; }
    void wake_disk() noexcept;
    error_code append_slowly(entry_fields fields, incoming_record& record, bool has_timestamp, bool may_wait) noexcept;

    std::optional<std::string> checkpoint() const;
    spool_stats stats() const;

    error_code sync() noexcept;
    error_code flush(timeout limit) noexcept;
    error_code close() noexcept;
    void start_sync(const std::shared_ptr<async_operation<>>& operation);
    void start_flush(const std::shared_ptr<async_operation<>>& operation, timeout limit);
    void start_close(const std::shared_ptr<async_operation<>>& operation);

private:
    fast_path fast_;
    any_producer& producer_;
    std::shared_ptr<spool_parts> parts_;
};

}  // namespace kurier::detail
