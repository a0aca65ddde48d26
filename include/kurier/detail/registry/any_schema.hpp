#pragma once

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>

#include <kurier/config_fields.hpp>
#include <kurier/detail/client/send_context_access.hpp>
#include <kurier/detail/registry/frame_table.hpp>
#include <kurier/detail/registry/local_schema.hpp>
#include <kurier/serializer.hpp>

namespace kurier::detail {

class id_source;

/// A serializer's schema and its ids, whatever the format.
class any_schema {
public:
    explicit any_schema(schema_describer describe) noexcept : describe_(std::move(describe)) {}

    /// Throws `config_error`.
    void configure(const config& settings, serializer_setup& setup);

    /// The last step of that, with whatever gives the ids.
    void attach(std::unique_ptr<id_source> source, serializer_setup& setup);

    /// For a key or a value that is not null: has the id go with it, now or once that is known.
    [[gnu::always_inline]] void add_id(send_context& context) const {
        if (!frames_) [[unlikely]]
            throw std::logic_error{"kurier: a serializer that holds one for a schema registry must pass configure on"};
        if (!send_context_access::headers(context).empty()) drop_stale_id(context);

        const schema_frame* const frame = frames_->find(context.topic());
        if (frame == nullptr) [[unlikely]] {
            send_context_access::lacks(context) |= for_key_ ? key_id : value_id;
            return;
        }
        send_context_access::prefix(context) = frame->prefix;
        if (!frame->header.empty()) add_header(context, {schema_id_header(for_key_), frame->header});
    }

private:
    // It copies neither key nor value.
    static void add_header(send_context& context, header added) {
        std::span<const header>& all = send_context_access::headers(context);
        all = send_context_access::room_for_headers(context).extend(all, added);
    }

    // Readers believe such a header before a prefix, and a program may have copied it from a record that it read.
    void drop_stale_id(send_context& context) const {
        const auto is_stale = [this](const header& each) { return same_text(each.key, schema_id_header(for_key_)); };
        std::span<const header>& all = send_context_access::headers(context);
        if (std::none_of(all.begin(), all.end(), is_stale)) return;
        for (const header& each : std::exchange(all, {})) {
            if (!is_stale(each)) add_header(context, each);
        }
    }

    schema_describer describe_;
    std::shared_ptr<const frame_table> frames_;
    bool for_key_ = false;
};

}  // namespace kurier::detail
