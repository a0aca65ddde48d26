#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/incoming_record.hpp>
#include <kurier/detail/util/delivery_access.hpp>
#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/detail/util/record_source.hpp>
#include <kurier/detail/wire/record_format.hpp>

// Failed records that are in no batch, for `delivery::failed_record`.

namespace kurier::detail {

[[gnu::cold]] inline owned_record owned_from(byte_span payload) {
    const auto copy_of = [](bytes_view field) { return field ? std::optional<std::string>{*field} : std::nullopt; };
    byte_reader in{payload};
    owned_record made{.key = copy_of(read_field(in)), .value = copy_of(read_field(in))};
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
    explicit encoded_source(byte_span payload) noexcept : payload_(payload) {}
    std::optional<owned_record> read() override { return owned_from(payload_); }

private:
    byte_span payload_;
};

/// A record that was not accepted, whose serializer may not have written it yet.
class refused_source final : public record_source {
public:
    explicit refused_source(const incoming_record& refused) noexcept : record_(refused) {}

    std::optional<owned_record> read() override {
        std::string payload(record_.payload_bytes, '\0');
        record_.store(reinterpret_cast<std::byte*>(payload.data()));
        return owned_from(as_bytes(payload));
    }

    /// Until this is destroyed, `outcome` has the record.
    void lend_to(delivery& outcome) noexcept {
        delivery_access::link(outcome).lend(*this);
        delivery_access::time(outcome) = timestamp{std::chrono::milliseconds{record_.timestamp}};
    }

private:
    const incoming_record& record_;
};

/// A copy of an outcome that has its failed record for good, if there is memory for that.
inline delivery with_own_record(const delivery& outcome) noexcept {
    delivery copy = outcome;
    invoke_noexcept([&] {
        if (std::optional<owned_record> found = outcome.failed_record())
            delivery_access::link(copy).keep(std::make_shared<const owned_record>(std::move(*found)));
    });
    return copy;
}

}  // namespace kurier::detail
