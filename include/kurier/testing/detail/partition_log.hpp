#pragma once

// One partition's log, and the state that a broker derives from it for each producer.

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <kurier/broker_errc.hpp>
#include <kurier/detail/wire/batch_format.hpp>
#include <kurier/testing/mock_types.hpp>

namespace kurier::detail::mock {

/// Sequences wrap from 2^31-1 to 0.
constexpr std::int32_t sequence_after(std::int32_t sequence, std::int64_t steps) noexcept {
    return static_cast<std::int32_t>((sequence + steps) & INT32_MAX);
}

enum class batch_state : std::uint8_t { visible, undecided, aborted, commit_marker, abort_marker };

struct logged_batch {
    batch_header header{};
    std::vector<testing::stored_record> records{};
    std::int64_t base_offset = 0;
    batch_state state = batch_state::visible;

    bool transactional() const noexcept { return (header.attributes & transactional_flag) != 0; }
    bool marker() const noexcept { return state == batch_state::commit_marker || state == batch_state::abort_marker; }
    std::int64_t end_offset() const noexcept { return base_offset + header.count; }
};

class partition_log {
public:
    struct remembered_batch {
        std::int32_t first_sequence;
        std::int32_t last_sequence;
        std::int64_t base_offset;
        std::int64_t max_timestamp;
    };

    const std::vector<logged_batch>& batches() const noexcept { return batches_; }
    std::size_t record_count() const noexcept { return record_count_; }
    std::int64_t end_offset() const noexcept { return batches_.empty() ? 0 : batches_.back().end_offset(); }

    /// The earlier copy of a batch, if it is among its producer's last five.
    std::optional<remembered_batch> find_duplicate(const batch_header& header) const {
        const producer_state* known = find(header.producer_id);
        if (known == nullptr || known->epoch != header.producer_epoch) return std::nullopt;
        const std::int32_t last = sequence_after(header.base_sequence, header.count - 1);
        for (const remembered_batch& each : known->recent) {
            if (each.first_sequence == header.base_sequence && each.last_sequence == last) return each;
        }
        return std::nullopt;
    }

    /// `if_unknown` answers a producer without state whose batch does not start at 0.
    broker_errc check_sequence(const batch_header& header, broker_errc if_unknown) const {
        if (header.producer_id < 0) return broker_errc::none;
        const producer_state* known = find(header.producer_id);
        if (known == nullptr) return header.base_sequence == 0 ? broker_errc::none : if_unknown;
        if (header.producer_epoch < known->epoch) return broker_errc::invalid_producer_epoch;
        const bool continues = header.producer_epoch == known->epoch && !known->recent.empty();
        const std::int32_t expected = continues ? sequence_after(known->recent.back().last_sequence, 1) : 0;
        if (header.base_sequence != expected) return broker_errc::out_of_order_sequence_number;
        const bool transactional = (header.attributes & transactional_flag) != 0;
        return known->open_since && !transactional ? broker_errc::invalid_txn_state : broker_errc::none;
    }

    bool in_transaction(std::int64_t producer_id, std::int16_t epoch) const {
        const producer_state* known = find(producer_id);
        return known != nullptr && known->open_since && known->epoch == epoch;
    }

    /// Returns the base offset.
    std::int64_t append(logged_batch batch) {
        batch.base_offset = end_offset();
        std::int64_t offset = batch.base_offset;
        for (testing::stored_record& record : batch.records) record.offset = offset++;
        if (!batch.marker()) batch.state = batch.transactional() ? batch_state::undecided : batch_state::visible;
        record_count_ += batch.records.size();
        batches_.push_back(std::move(batch));
        if (batches_.back().header.producer_id >= 0) track_last_batch();
        return batches_.back().base_offset;
    }

    /// Ends a producer's transaction here. A marker takes an offset.
    void write_marker(std::int64_t producer_id, std::int16_t epoch, bool commit) {
        append({.header = {.producer_id = producer_id, .producer_epoch = epoch, .count = 1},
                .state = commit ? batch_state::commit_marker : batch_state::abort_marker});
    }

    /// As when producer ids expire, which they never do inside a transaction.
    void forget_producers() {
        std::erase_if(producers_, [](const auto& entry) { return !entry.second.open_since; });
    }

    /// Drops each batch that reaches beyond `offset`, and rebuilds the producers' state from the others.
    void truncate(std::int64_t offset) {
        producers_.clear();
        record_count_ = 0;
        for (logged_batch& batch : std::exchange(batches_, {})) {
            if (batch.end_offset() > offset) break;
            append(std::move(batch));
        }
    }

    /// Calls `visit` with each batch of records that a consumer would get. Under `read_committed` it stops at the
    /// oldest open transaction.
    template <class Visit>
    void read(testing::isolation level, Visit visit) const {
        const bool committed_only = level == testing::isolation::read_committed;
        for (const logged_batch& batch : batches_) {
            if (committed_only && batch.state == batch_state::undecided) return;
            if (!batch.marker() && (!committed_only || batch.state != batch_state::aborted)) visit(batch);
        }
    }

private:
    static constexpr std::size_t batches_remembered = 5;

    struct producer_state {
        std::int16_t epoch = -1;
        std::vector<remembered_batch> recent;
        std::optional<std::size_t> open_since;  // Index of the first batch of its open transaction.
    };

    const producer_state* find(std::int64_t producer_id) const {
        const auto found = producers_.find(producer_id);
        return found == producers_.end() ? nullptr : &found->second;
    }

    void track_last_batch() {
        const logged_batch& batch = batches_.back();
        const batch_header& header = batch.header;
        producer_state& producer = producers_[header.producer_id];
        if (header.producer_epoch > producer.epoch) {
            producer.epoch = header.producer_epoch;
            producer.recent.clear();
        }
        if (batch.marker()) {
            decide(producer, header.producer_id, batch.state == batch_state::commit_marker);
            return;
        }
        if (producer.recent.size() == batches_remembered) producer.recent.erase(producer.recent.begin());
        producer.recent.push_back({header.base_sequence, sequence_after(header.base_sequence, header.count - 1),
                                   batch.base_offset, header.max_timestamp});
        if (batch.transactional() && !producer.open_since) producer.open_since = batches_.size() - 1;
    }

    void decide(producer_state& producer, std::int64_t producer_id, bool commit) {
        for (std::size_t i = producer.open_since.value_or(batches_.size()); i < batches_.size(); ++i) {
            logged_batch& batch = batches_[i];
            if (batch.state != batch_state::undecided || batch.header.producer_id != producer_id) continue;
            batch.state = commit ? batch_state::visible : batch_state::aborted;
        }
        producer.open_since.reset();
    }

    std::vector<logged_batch> batches_;
    std::map<std::int64_t, producer_state> producers_;
    std::size_t record_count_ = 0;
};

}  // namespace kurier::detail::mock
