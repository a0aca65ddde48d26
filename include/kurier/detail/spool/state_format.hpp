#pragma once

// A `spool_state` as bytes. docs/spool-format.md has the layout, which is permanent.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/spool/spool_state.hpp>
#include <kurier/detail/util/failure.hpp>

namespace kurier::detail {

class state_writer {
public:
    static std::string encode(const spool_state& state) {
        state_writer out;
        out.text(state.boot_id);
        out.numbers(state.closed, state.ring_bytes, state.last_log);
        out.mark(state.read);
        out.mark(state.synced);
        for (const auto& [key, queue] : state.queues) {
            if (queue.empty() && queue.parked.id == main_log) continue;
            out.text(key.topic);
            const parked_log& parked = queue.parked;
            out.numbers(key.partition + 1, parked.id, parked.cursor, parked.end, parked.records, parked.next_number);
            out.numbers(queue.front.size(), queue.back.size());
            queue.each_batch([&out](const stored_batch& each) { out.batch(each); });
        }
        return std::move(out.bytes_);
    }

private:
    void numbers(auto... values) { (append_varint(bytes_, static_cast<std::uint64_t>(values)), ...); }

    void text(std::string_view value) {
        numbers(value.size());
        bytes_ += value;
    }

    void mark(const log_mark& value) {
        numbers(value.position, value.number, value.last_entry, value.checkpoint.has_value());
        if (value.checkpoint) text(*value.checkpoint);
    }

    void batch(const stored_batch& value) {
        numbers(value.log, value.count, value.first_number, value.maybe_written, value.intent.has_value());
        text(value.extents.encoded());
        text(value.refusal);
        if (!value.intent) return;
        const intent& sent = *value.intent;
        numbers(sent.identity.id + 1, sent.identity.epoch + 1, std::int64_t{sent.sequence} + 1, sent.cluster,
                sent.numbered_at);
        text(as_text(sent.topic_id));
    }

    std::string bytes_;
};

class state_reader {
public:
    /// Nothing if the bytes are not a state.
    static std::optional<spool_state> decode(std::string_view bytes) {
        state_reader in{bytes};
        spool_state state{.boot_id = in.text(), .closed = in.flag(), .ring_bytes = in.number(largest_entry_bytes)};
        state.last_log = in.number();
        state.read = in.mark();
        state.synced = in.mark();
        while (!in.bytes_.rest().empty()) in.queue(state);
        in.require(state.read.position <= state.synced.position);
        return in.bytes_.ok() ? std::optional{std::move(state)} : std::nullopt;
    }

private:
    explicit state_reader(std::string_view bytes) noexcept : bytes_(as_bytes(bytes)) {}

    void require(bool holds) noexcept {
        if (!holds) bytes_.fail();
    }

    std::uint64_t number(std::uint64_t most = segment_name::largest_position) noexcept {
        const std::uint64_t value = bytes_.varint();
        require(value <= most);
        return std::min(value, most);
    }

    // From -1 to `most`.
    template <class Number>
    Number above_minus_one(Number most) noexcept {
        return static_cast<Number>(number(static_cast<std::uint64_t>(most) + 1) - 1);
    }

    bool flag() noexcept { return number(1) == 1; }
    std::string text() { return std::string{as_text(bytes_.take(bytes_.varint()))}; }

    log_mark mark() {
        log_mark made{number(), number(), number()};
        if (flag()) made.checkpoint = text();
        return made;
    }

    void queue(spool_state& state) {
        const queue_key key{text(), above_minus_one(most_partitions - 1)};
        require(key.refused() ? key.partition == queue_key::unrouted : valid_topic_name(key.topic));
        record_queue& made = state.queues[key];
        made.parked = {number(state.last_log), number(), number(), number(), number()};
        require(made.parked.id != main_log || made.parked.end == 0);

        const std::uint64_t in_front = number();
        const std::uint64_t in_back = number();
        for (std::uint64_t i = 0; i < in_front + in_back && bytes_.ok(); ++i)
            (i < in_front ? made.front : made.back).push_back(batch(state.last_log));
    }

    stored_batch batch(log_id last_log) {
        stored_batch made{
            .log = number(last_log), .count = static_cast<std::uint32_t>(number(INT32_MAX)), .first_number = number()};
        made.maybe_written = flag();
        made.in_doubt = flag();
        std::optional<extent_list> extents = extent_list::decode(as_bytes(text()));
        require(extents && made.count > 0);
        if (extents) made.extents = std::move(*extents);
        made.refusal = text();
        if (!made.in_doubt) return made;

        made.maybe_written = true;
        intent& sent = made.intent.emplace();
        sent.identity = {above_minus_one<std::int64_t>(INT64_MAX - 1), above_minus_one<std::int16_t>(INT16_MAX)};
        sent.sequence = above_minus_one<std::int32_t>(INT32_MAX);
        sent.cluster = static_cast<std::uint32_t>(number(UINT32_MAX));
        sent.numbered_at = static_cast<std::int64_t>(number());
        const std::string id = text();
        require(id.size() == sent.topic_id.size());
        if (bytes_.ok()) std::ranges::copy(as_bytes(id), sent.topic_id.begin());
        return made;
    }

    byte_reader bytes_;
};

// These numbers are stored.
static_assert(errc::record_too_large == errc{2} && errc::unknown_partition == errc{4} &&
              errc::policy_failed == errc{7} && errc::partitioner_not_chosen == errc{39});

/// Why a record was refused, as it is kept with the record.
struct refusal_note {
    static constexpr std::size_t fixed_bytes = 10;  ///< The words follow these.

    failure why{};
    bool maybe_written = false;
    std::int32_t partition = -1;

    std::string encode() const {
        std::array<std::byte, fixed_bytes> fixed{};
        std::byte* at = store_big(fixed.data(), static_cast<std::uint8_t>(why.error.category() != client_category()));
        at = store_big(at, std::int32_t{why.error.value()});
        at = store_big(at, static_cast<std::uint8_t>(maybe_written));
        store_big(at, partition);
        return std::string{as_text(fixed)}.append(view_of(why.cause).substr(0, 1000));
    }

    static refusal_note decode(std::string_view bytes) {
        byte_reader in{as_bytes(bytes)};
        const bool from_broker = in.big<std::uint8_t>() != 0;
        const auto code = in.big<std::int32_t>();
        refusal_note made;
        made.maybe_written = in.big<std::uint8_t>() != 0;
        made.partition = in.big<std::int32_t>();
        made.why =
            because(from_broker ? error_code{static_cast<broker_errc>(code)} : error_code{code, client_category()},
                    std::string{as_text(in.rest())});
        if (!made.why) made.why.error = errc::spool_damaged;
        if (in.rest().empty()) made.why.cause = nullptr;
        return made;
    }
};

}  // namespace kurier::detail
