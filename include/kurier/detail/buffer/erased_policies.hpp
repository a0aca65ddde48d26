#pragma once

// The policies as the core sees them: it calls them for each batch, or off the fast path, and so is no template.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <kurier/buffer_pool.hpp>
#include <kurier/compressor.hpp>
#include <kurier/detail/buffer/callback.hpp>
#include <kurier/detail/config/configure_policy.hpp>
#include <kurier/partitioner.hpp>
#include <kurier/serializer_setup.hpp>

namespace kurier::detail {

/// The compressor policy, erased. It runs once per batch, so the indirection costs nothing.
class any_compressor {
public:
    virtual ~any_compressor() = default;
    virtual std::unique_ptr<any_compressor> clone() const = 0;

    /// For a copy that is to serve a topic with settings of its own. Throws `config_error` if it cannot.
    virtual void configure(const config& settings) = 0;

    virtual compression_type type() const = 0;
    virtual std::size_t bound(std::size_t size_bytes) const = 0;
    virtual std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) = 0;
    virtual error_code decompress(std::span<const std::byte> in, decompression_buffer& out) = 0;
};

template <compressor Compressor>
class compressor_of final : public any_compressor {
public:
    explicit compressor_of(Compressor policy) : policy_(std::move(policy)) {}

    std::unique_ptr<any_compressor> clone() const override { return std::make_unique<compressor_of>(policy_); }
    void configure(const config& settings) override { configure_compressor(policy_, settings); }
    compression_type type() const override { return policy_.type(); }
    std::size_t bound(std::size_t size_bytes) const override { return policy_.bound(size_bytes); }
    std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) override {
        return policy_.compress(in, out);
    }
    error_code decompress(std::span<const std::byte> in, decompression_buffer& out) override {
        return policy_.decompress(in, out);
    }

private:
    Compressor policy_;
};

/// The partitioner policy, erased. A `runtime_partitioner` is not called through this: each topic has its own.
struct any_partitioner {
    void* policy = nullptr;
    std::int32_t (*call)(void* policy, const partition_context& context) = nullptr;
    bool places_keys = true;             ///< False if the settings leave open where keys go.
    std::optional<partitioning> type{};  ///< The setting that the policy matches, if it is one of kurier's.

    bool is_runtime() const noexcept { return call == nullptr; }

    /// Throws `config_error` if a topic cannot have the partitioner that its settings name.
    void check_for_topic(const config& settings) const {
        if (!is_runtime()) check_partitioner(settings, type);
    }
};

/// All that the core knows of the policies.
struct erased_policies {
    std::unique_ptr<buffer_pool> pool{};  ///< Over the allocator.
    std::unique_ptr<any_compressor> compressor{};
    std::unique_ptr<any_compressor> unconfigured_compressor{};  ///< Null unless some topic has settings of its own.
    any_partitioner partitioner{};
    outcome_handler interceptors{};     ///< Empty if none sees outcomes.
    std::shared_ptr<schema_ids> ids{};  ///< Null unless a serializer uses a schema registry.
    bool thread_safe = true;
};

}  // namespace kurier::detail
