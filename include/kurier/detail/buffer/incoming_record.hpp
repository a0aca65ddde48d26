#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <memory>
#include <optional>
#include <string_view>

#include <kurier/detail/buffer/callback.hpp>
#include <kurier/detail/buffer/send_state.hpp>
#include <kurier/detail/wire/id_set.hpp>
#include <kurier/detail/wire/record_format.hpp>
#include <kurier/partitioner.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// A record off the fast path: serialized, and with its callback erased.
struct incoming_record {
    record_payload fields{std::nullopt, std::nullopt, {}};
    byte_span encoded{};  ///< If not empty, the payload, of which `fields` has only key and value.
    std::size_t payload_bytes = 0;
    std::int64_t timestamp = 0;
    std::int32_t partition = any_partition;
    bool named = false;           ///< The record has given `partition` itself.
    bool partitioned = false;     ///< The record or the partitioner has had its say on `partition`.
    id_set lacks = 0;             ///< Unless it is 0, the record is staged, and gets those as it moves on.
    std::exception_ptr thrown{};  ///< By the partitioner.
    callback_source callback{};
    unwritten_value unwritten{};  ///< If it can `write`, the value, which `fields` lacks.
    /// If not null, what keeps the value alive, so that a partition's batch need not copy it.
    const std::shared_ptr<const void>* owner = nullptr;

    void set_value(bytes_view value) noexcept {
        fields.value = value;
        payload_bytes = fields.size();
    }

    void set_value(const unwritten_value& value) noexcept {
        unwritten = value;
        payload_bytes = unwritten_payload().size();
    }

    void use_encoded(byte_span payload) noexcept {
        byte_reader in{payload};
        fields = {read_field(in), read_field(in), {}};
        encoded = payload;
        payload_bytes = payload.size();
        unwritten = {};
        owner = nullptr;
    }

    std::byte* store(std::byte* out) const noexcept {
        if (unwritten.write != nullptr) return unwritten_payload().store(out);
        if (encoded.empty()) return fields.store(out);
        std::memcpy(out, encoded.data(), encoded.size());
        return out + encoded.size();
    }

    basic_payload<unwritten_value> unwritten_payload() const noexcept {
        return {fields.key, unwritten, fields.headers};
    }

    /// As the first record of a batch.
    std::size_t lone_bytes() const noexcept { return record_prefix{0, 0, payload_bytes}.record_bytes(); }
};

/// A send that the fast path could not finish. Whoever is given it has the lock.
struct slow_append {
    append_lock lock;
    std::string_view topic;
    incoming_record& record;
    time_point now;
};

}  // namespace kurier::detail
