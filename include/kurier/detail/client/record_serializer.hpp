#pragma once

#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <kurier/detail/client/prefixed_field.hpp>
#include <kurier/detail/client/send_context_access.hpp>
#include <kurier/detail/wire/record_format.hpp>
#include <kurier/policies.hpp>

namespace kurier::detail {

/// Runs a record through the interceptors and the serializers.
template <class Policies>
class record_serializer {
    using record_type = record_of<Policies>;
    using value_serializer = typename Policies::value_serializer;

    static constexpr bool intercepts_sends = sees_sends<typename Policies::interceptors, record_type>;

public:
    /// Whether a record is sent as it is given.
    static constexpr bool changes_nothing = !intercepts_sends &&
                                            std::same_as<typename Policies::key_serializer, bytes_serializer> &&
                                            std::same_as<value_serializer, bytes_serializer>;

    /// Returns `use(serialized)`. That record is valid for the call, and its value is bytes or an `unwritten_value`.
    template <class Use>
    [[gnu::always_inline]] static error_code run(policy_set<Policies>& policies, const record_type& given, Use&& use) {
        if constexpr (changes_nothing) {
            return use(given);
        } else {
            send_context context;
            std::conditional_t<intercepts_sends, record_type, const record_type&> typed = given;
            if constexpr (intercepts_sends) policies.interceptors.on_send(typed, context);

            send_context_access::begin_serializing(context, typed.topic, typed.headers);
            const bytes_view key = bytes_of(policies.key_serializer, typed.key, context);
            const auto source = source_of_value(policies.value_serializer, typed.value, context);
            const auto value = value_of(source, context);
            using value_type = std::remove_const_t<decltype(value)>;
            using plain = basic_record<bytes_view, value_type>;
            std::conditional_t<uses_schemas<Policies>, record_with_schemas<value_type>, plain> serialized{plain{
                typed.topic, key, value, send_context_access::headers(context), typed.partition, typed.timestamp}};
            if constexpr (uses_schemas<Policies>) serialized.lacks = send_context_access::lacks(context);
            return use(std::as_const(serialized));
        }
    }

private:
    static constexpr bool partitioner_ignores_value = requires { requires !Policies::partitioner::reads_value; };

    struct value_source {
        value_serializer& serializer;
        const typename value_serializer::value_type& value;
    };

    template <class Serializer>
    static bytes_view bytes_of(Serializer& serializer, const typename Serializer::value_type& field,
                               send_context& context) {
        if constexpr (takes_setup<Serializer>) {
            return prefixed_field<Serializer>{serializer, field, context}.bytes(context);
        } else if constexpr (returns_bytes<Serializer>) {
            return serializer.serialize(field, context);
        } else {
            const std::optional<std::size_t> size = serializer.size(field, context);
            if (!size) return std::nullopt;
            const std::span<char> room = context.allocate(*size);
            serializer.write(field, room);
            return room;
        }
    }

    [[gnu::always_inline]] static auto source_of_value(value_serializer& serializer,
                                                       const typename value_serializer::value_type& value,
                                                       [[maybe_unused]] send_context& context) {
        if constexpr (takes_setup<value_serializer>) {
            return prefixed_field<value_serializer>{serializer, value, context};
        } else {
            return value_source{serializer, value};
        }
    }

    [[gnu::always_inline]] static auto value_of(const prefixed_field<value_serializer>& source,
                                                [[maybe_unused]] send_context& context) {
        if constexpr (partitioner_ignores_value) {
            return source.unwritten();
        } else {
            return source.bytes(context);
        }
    }

    [[gnu::always_inline]] static auto value_of(const value_source& source, send_context& context) {
        if constexpr (in_place_serializer<value_serializer> && partitioner_ignores_value) {
            const auto write = [](const void* erased, std::span<char> out) noexcept {
                const auto& from = *static_cast<const value_source*>(erased);
                from.serializer.write(from.value, out);
            };
            const std::optional<std::size_t> size = source.serializer.size(source.value, context);
            return size ? unwritten_value{*size, &source, write} : unwritten_value{};
        } else {
            return bytes_of(source.serializer, source.value, context);
        }
    }
};

}  // namespace kurier::detail
