#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <utility>

#include <kurier/detail/config/policy_traits.hpp>
#include <kurier/detail/registry/any_schema.hpp>
#include <kurier/detail/util/compile_mode.hpp>
#include <kurier/serializer.hpp>

namespace kurier::KURIER_MODE {

/// What the serializers for a schema registry share. `Encoder` is a serializer that gives the bare bytes, and this has
/// the schema's id go with them. It never waits: a record whose id is not known yet gets that in the buffer.
template <serializer Encoder>
class registry_serializer {
public:
    using value_type = typename Encoder::value_type;

    /// Reads the registry's settings, and throws `config_error` if they are wrong. It makes no request.
    void configure(const config& settings, serializer_setup& setup) {
        detail::configure(encoder_, settings);
        schema_.configure(settings, setup);
    }

    [[gnu::always_inline]] bytes_view serialize(const value_type& value, send_context& context)
        requires detail::returns_bytes<Encoder>
    {
        const bytes_view bytes = encoder_.serialize(value, context);
        if (bytes) schema_.add_id(context);
        return bytes;
    }

    [[gnu::always_inline]] std::optional<std::size_t> size(const value_type& value, send_context& context)
        requires in_place_serializer<Encoder>
    {
        const std::optional<std::size_t> size_bytes = encoder_.size(value, context);
        if (size_bytes) schema_.add_id(context);
        return size_bytes;
    }

    void write(const value_type& value, std::span<char> out) noexcept
        requires in_place_serializer<Encoder>
    {
        encoder_.write(value, out);
    }

protected:
    registry_serializer(detail::schema_describer describe, Encoder encoder)
        : schema_(std::move(describe)), encoder_(std::move(encoder)) {}

private:
    detail::any_schema schema_;
    [[no_unique_address]] Encoder encoder_;
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/registry.ipp>
#endif
