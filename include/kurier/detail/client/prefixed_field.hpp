#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include <kurier/detail/client/send_context_access.hpp>
#include <kurier/detail/wire/record_format.hpp>
#include <kurier/serializer.hpp>

namespace kurier::detail {

/// A key or a value from a serializer that may put a schema's id before it.
template <class Serializer>
class prefixed_field {
public:
    using value_type = typename Serializer::value_type;

    [[gnu::always_inline]] prefixed_field(Serializer& serializer, const value_type& value, send_context& context)
        : serializer_(serializer), value_(value) {
        send_context_access::prefix(context) = {};
        if constexpr (in_place_serializer<Serializer>) {
            const std::optional<std::size_t> size = serializer.size(value, context);
            if (!size) return;
            size_bytes_ = *size;
        } else {
            bare_ = serializer.serialize(value, context);
            if (!bare_) return;
            size_bytes_ = bare_.size();
        }
        prefix_ = &send_context_access::prefix(context);
        size_bytes_ += prefix_->size();
    }

    /// It refers to this, and to the context.
    [[gnu::always_inline]] unwritten_value unwritten() const noexcept {
        return {size_bytes_, this, prefix_ != nullptr ? write : nullptr};
    }

    [[gnu::always_inline]] bytes_view bytes(send_context& context) const {
        if (prefix_ == nullptr) return std::nullopt;
        const std::span<char> room = context.allocate(size_bytes_);
        write(this, room);
        return room;
    }

private:
    static void write(const void* erased, std::span<char> out) noexcept {
        const auto& self = *static_cast<const prefixed_field*>(erased);
        char* behind = out.data();
        for (const char byte : *self.prefix_) *behind++ = byte;  // Too few to call memcpy for.
        if constexpr (in_place_serializer<Serializer>) {
            self.serializer_.write(self.value_, out.subspan(self.prefix_->size()));
        } else {
            copy_bytes(reinterpret_cast<std::byte*>(behind), self.bare_.data(), self.bare_.size());
        }
    }

    Serializer& serializer_;
    const value_type& value_;
    bytes_view bare_ = std::nullopt;
    std::size_t size_bytes_ = 0;
    const std::string_view* prefix_ =
        nullptr;  // Null for a null. A copy would wait for the stores that have just set it.
};

/// A serialized record of a producer that uses a schema registry.
template <class Value>
struct record_with_schemas : basic_record<bytes_view, Value> {
    id_set lacks = 0;
};

}  // namespace kurier::detail
