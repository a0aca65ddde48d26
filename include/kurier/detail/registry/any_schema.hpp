#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

#include <kurier/detail/client/record_serializer.hpp>
#include <kurier/detail/registry/frame_table.hpp>
#include <kurier/detail/registry/local_schema.hpp>
#include <kurier/serializer.hpp>

namespace kurier::detail {

/// A serializer's schema and its ids, whatever the format.
class any_schema {
public:
    explicit any_schema(schema_describer describe) noexcept : describe_(std::move(describe)) {}

    /// Throws `config_error`.
    void configure(const config& settings, serializer_setup& setup);

    /// For a key or a value that is not null: has the id go with it, now or once that is known.
    [[gnu::always_inline]] void add_id(send_context& context) const {
        if (!frames_) [[unlikely]]
            throw std::logic_error{"kurier: a serializer that holds one for a schema registry must pass configure on"};
        if (!send_context_access::headers(context).empty()) drop_stale_id(context);

        const schema_frame* const frame = frames_->find(context.topic());
        if (frame == nullptr) [[unlikely]] {
            send_context_access::lack_id(context, for_key_ ? key_id : value_id);
            return;
        }
        send_context_access::set_prefix(context, frame->prefix);
        if (!frame->header.empty())
            send_context_access::add_header(context, {schema_id_header(for_key_), frame->header});
    }

private:
    // Readers believe such a header before a prefix, and a program may have copied it from a record that it read.
    void drop_stale_id(send_context& context) const {
        send_context_access::drop_headers(context, schema_id_header(for_key_));
    }

    schema_describer describe_;
    std::shared_ptr<const frame_table> frames_;
    bool for_key_ = false;
};

}  // namespace kurier::detail
