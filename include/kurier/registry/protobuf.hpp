#pragma once

// Link with libcurl and libprotobuf. It needs the headers of nlohmann/json.
// With KURIER_SEPARATE_COMPILATION, one file includes <kurier/src/registry.hpp> and <kurier/src/protobuf.hpp>.

#include <kurier/detail/util/prerequisites.hpp>

#include <google/protobuf/message.h>
#include <concepts>
#include <optional>

#include <kurier/detail/registry/protobuf_encoder.hpp>
#include <kurier/owned_record.hpp>
#include <kurier/registry/serializer.hpp>

namespace kurier {

/// A borrowed Protobuf message, or null. The message must not change while it is being sent.
///
/// Like `bytes_view`, it can be initialised from a temporary, which lives long enough in `send({.value =
/// make_order()})`. Assigning a temporary would dangle and `{}` could mean null or empty, so neither compiles.
template <class Message>
class message_view {
public:
    constexpr message_view(std::nullopt_t /*null*/) noexcept {}
    constexpr message_view(const Message& message) noexcept : message_(&message) {}

    /// A null pointer gives null.
    constexpr message_view(const Message* message) noexcept : message_(message) {}

    constexpr message_view(const std::optional<Message>& maybe) noexcept : message_(maybe ? &*maybe : nullptr) {}

    template <detail::temporary_owner Temporary>
    message_view& operator=(Temporary&&) = delete;  // The view would dangle: keep the message in a variable.

    constexpr bool has_value() const noexcept { return message_ != nullptr; }
    constexpr explicit operator bool() const noexcept { return has_value(); }

    /// Not for null.
    constexpr const Message& operator*() const noexcept { return *message_; }
    constexpr const Message* operator->() const noexcept { return message_; }

private:
    const Message* message_ = nullptr;
};

}  // namespace kurier

namespace kurier::detail {

template <class Message>
struct owned_field<message_view<Message>> {
    using type = std::optional<Message>;
};

/// The describer borrows `message`. What it returns does not.
schema_describer describe_protobuf_schema(const google::protobuf::Descriptor& message);

template <class Message>
concept generated_message =
    std::derived_from<Message, google::protobuf::Message> && requires { Message::default_instance(); };

}  // namespace kurier::detail

namespace kurier::KURIER_MODE {

/// Protobuf, for a class that protoc has generated. The schema and its imports come from that class, and a message is
/// written straight into the batch. If it lacks required fields or has 2 GiB, `send` throws `std::invalid_argument`.
template <class Message>
class protobuf_serializer : public registry_serializer<detail::protobuf_encoder<message_view<Message>>> {
    static_assert(
        detail::generated_message<Message>,
        "protobuf_serializer needs a class that protoc has generated, with its descriptor. A lite message has "
        "none: take `option optimize_for = LITE_RUNTIME` out of its .proto file");

public:
    protobuf_serializer()
        : protobuf_serializer::registry_serializer(detail::describe_protobuf_schema(*Message::GetDescriptor()), {}) {}
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/protobuf_schema.ipp>
#endif
