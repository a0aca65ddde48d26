#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <kurier/detail/buffer/incoming_record.hpp>
#include <kurier/detail/buffer/lone_delivery.hpp>
#include <kurier/detail/buffer/record_loan.hpp>
#include <kurier/detail/util/record_source.hpp>
#include <kurier/detail/wire/record_format.hpp>

// Failed records that are in no batch, for `delivery::failed_record`.

namespace kurier::detail {

[[gnu::cold]] inline owned_record owned_from(byte_span payload, id_set lacks = 0) {
    const auto copy_of = [](bytes_view field) { return field ? std::optional<std::string>{*field} : std::nullopt; };
    byte_reader in{payload};
    owned_record made{.key = copy_of(read_field(in)), .value = copy_of(read_field(in))};
    made.key_lacks_schema_id = (lacks & key_id) != 0;
    made.value_lacks_schema_id = (lacks & value_id) != 0;
    made.headers.resize(static_cast<std::size_t>(in.signed_varint()));
    for (owned_header& each : made.headers) {
        each.key = *read_field(in);
        each.value = copy_of(read_field(in));
    }
    return made;
}

/// A record that is encoded, as in a writer's ring.
class encoded_source final : public record_source {
public:
    explicit encoded_source(byte_span payload, id_set lacks = 0) noexcept : payload_(payload), lacks_(lacks) {}
    std::optional<owned_record> read() override { return owned_from(payload_, lacks_); }

private:
    byte_span payload_;
    id_set lacks_;
};

/// A record that was not accepted, whose serializer may not have written it yet.
class refused_source final : public record_source {
public:
    explicit refused_source(const incoming_record& refused) noexcept : record_(refused) {}

    std::optional<owned_record> read() override {
        std::string payload(record_.payload_bytes, '\0');
        record_.store(reinterpret_cast<std::byte*>(payload.data()));
        return owned_from(as_bytes(payload), record_.lacks);
    }

private:
    const incoming_record& record_;
};

/// The outcome of a refused record, for a caller who waits for it and may ask for the record later.
inline delivery refused_delivery(const failure& why, std::string_view topic, const incoming_record& record) noexcept {
    refused_source source{record};
    delivery outcome = lone_delivery(why, topic, record);
    const record_loan loan{source, outcome};
    return with_own_record(outcome);
}

}  // namespace kurier::detail
