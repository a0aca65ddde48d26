#pragma once

// Kafka's transaction coordinator under both protocols, with the offsets that transactions commit for groups.

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>

#include <kurier/testing/detail/cluster_state.hpp>

namespace kurier::detail::mock {

struct producer_identity {
    std::int64_t id = -1;
    std::int16_t epoch = -1;

    bool operator==(const producer_identity&) const = default;
};

struct identity_reply {
    broker_errc error = broker_errc::none;
    producer_identity producer{};
};

/// A partition that takes part in a transaction. A group's offsets count as one, with index -1.
using participant = std::pair<std::string, std::int32_t>;

inline participant offsets_of(std::string group) { return {std::move(group), -1}; }

/// Group, topic and partition.
using offset_key = std::tuple<std::string, std::string, std::int32_t>;

/// Fencing is always reported as PRODUCER_FENCED, which the caller translates for old request versions.
class transaction_coordinator {
public:
    explicit transaction_coordinator(cluster_state& cluster) noexcept : cluster_(&cluster) {}

    /// How long markers take to write. Meanwhile the coordinator answers CONCURRENT_TRANSACTIONS.
    std::chrono::milliseconds marker_delay{0};

    /// Aborts what is overdue and writes the markers that are due.
    void advance(timestamp now) {
        now_ = now;
        for (auto& [name, txn] : transactions_) {
            if (txn.state == phase::ongoing && now > txn.started + txn.timeout) fence(txn);
            if (txn.state == phase::ending && now >= txn.markers_due) write_markers(txn);
        }
    }

    /// Aborts the open transaction, if there is one, as its timeout would.
    void expire(const std::string& name) {
        transaction* txn = find(name);
        if (txn == nullptr) refuse("there is no transactional id '" + name + "'");
        if (txn->state == phase::ongoing) fence(*txn);
    }

    void wipe() noexcept {
        transactions_.clear();
        offsets_.clear();
    }

    /// `held` is what the producer had so far (KIP-360), or nothing for a new instance.
    identity_reply init(const std::string& name, std::chrono::milliseconds timeout, producer_identity held) {
        if (timeout.count() <= 0 || timeout > max_timeout) return {broker_errc::invalid_transaction_timeout};
        const auto [entry, created] = transactions_.try_emplace(name);
        transaction& txn = entry->second;
        if (created) {
            const std::int64_t id = cluster_->next_producer_id();
            txn.producer = {id, std::min(cluster_->first_epoch_of(id), last_usable_epoch)};
        } else if (const broker_errc error = bump(txn, held); error != broker_errc::none) {
            return {error};
        }
        txn.timeout = timeout;
        txn.state = phase::empty;
        return {broker_errc::none, txn.producer};
    }

    broker_errc add(const std::string& name, producer_identity producer, participant added) {
        transaction* txn = find(name);
        if (const broker_errc error = admit(txn, producer); error != broker_errc::none) return error;
        if (txn->state != phase::ongoing) txn->started = now_;
        txn->state = phase::ongoing;
        txn->participants.insert(std::move(added));
        return broker_errc::none;
    }

    /// What a leader asks before the first write of a transaction under the old protocol.
    broker_errc verify(const std::string& name, producer_identity producer, const participant& written) {
        const transaction* txn = find(name);
        if (const broker_errc error = admit(txn, producer); error != broker_errc::none) return error;
        return txn->participants.contains(written) ? broker_errc::none : broker_errc::transaction_abortable;
    }

    /// The offset counts once the transaction, which `add` or `verify` has just accepted, commits.
    void stage_offset(const std::string& name, offset_key key, std::int64_t offset) {
        transactions_.at(name).offsets[std::move(key)] = offset;
    }

    std::optional<std::int64_t> committed_offset(const offset_key& key) const {
        const auto found = offsets_.find(key);
        return found == offsets_.end() ? std::nullopt : std::optional{found->second};
    }

    /// Transactions share an epoch here, so nothing tells a late request from one that is meant for the open one.
    broker_errc end_v1(const std::string& name, producer_identity producer, bool commit) {
        transaction* txn = find(name);
        if (txn == nullptr || txn->producer.id != producer.id) return broker_errc::invalid_producer_id_mapping;
        if (txn->producer.epoch != producer.epoch) return broker_errc::producer_fenced;
        if (txn->state != phase::ongoing) return repeat_end(*txn, commit);
        begin_ending(*txn, commit, txn->producer);
        return broker_errc::none;
    }

    /// Each end raises the epoch, so a request under the epoch before is a repeat (KIP-890).
    identity_reply end_v2(const std::string& name, producer_identity producer, bool commit) {
        transaction* txn = find(name);
        if (txn == nullptr) return {broker_errc::invalid_producer_id_mapping};
        const bool rolled_over =
            producer.id == txn->previous_id && producer.epoch == last_usable_epoch && txn->producer.epoch == 0;
        if (producer.id != txn->producer.id && !rolled_over) return {broker_errc::invalid_producer_id_mapping};
        const bool over = txn->state == phase::ending || txn->state == phase::ended;
        if (over && (rolled_over || producer.epoch + 1 == txn->producer.epoch)) {
            const broker_errc error = repeat_end(*txn, commit);
            return {error, error == broker_errc::none ? txn->producer : producer_identity{}};
        }
        if (producer != txn->producer) return {broker_errc::producer_fenced};
        if (txn->state == phase::ending) return {broker_errc::concurrent_transactions};
        if (txn->state != phase::ongoing && commit) return {broker_errc::invalid_txn_state};
        end_with_new_epoch(*txn, commit);
        return {broker_errc::none, txn->producer};
    }

private:
    static constexpr std::chrono::minutes max_timeout{15};
    static constexpr std::int16_t last_usable_epoch = INT16_MAX - 1;  // The one after it is kept for fencing.

    enum class phase : std::uint8_t { empty, ongoing, ending, ended };

    struct transaction {
        producer_identity producer;
        std::int64_t previous_id = -1;
        std::int16_t previous_epoch = -1;  // Whoever holds this may ask again for the bump that replaced it.
        phase state = phase::empty;
        bool commit = false;
        producer_identity marker;
        std::chrono::milliseconds timeout{};
        timestamp started;
        timestamp markers_due;
        std::set<participant> participants;
        std::map<offset_key, std::int64_t> offsets;
    };

    transaction* find(const std::string& name) {
        const auto found = transactions_.find(name);
        return found == transactions_.end() ? nullptr : &found->second;
    }

    static broker_errc admit(const transaction* txn, producer_identity producer) {
        if (txn == nullptr || txn->producer.id != producer.id) return broker_errc::invalid_producer_id_mapping;
        if (txn->producer.epoch != producer.epoch) return broker_errc::producer_fenced;
        return txn->state == phase::ending ? broker_errc::concurrent_transactions : broker_errc::none;
    }

    static broker_errc repeat_end(const transaction& txn, bool commit) {
        if (txn.state == phase::empty || txn.commit != commit) return broker_errc::invalid_txn_state;
        return txn.state == phase::ending ? broker_errc::concurrent_transactions : broker_errc::none;
    }

    broker_errc bump(transaction& txn, producer_identity held) {
        const bool newcomer = held.id < 0;
        const bool rolled_over = held.id == txn.previous_id && held.epoch >= last_usable_epoch;
        if (!newcomer && held.id != txn.producer.id && !rolled_over) return broker_errc::producer_fenced;
        if (txn.state == phase::ongoing) {
            fence(txn);
            return broker_errc::concurrent_transactions;
        }
        if (txn.state == phase::ending) return broker_errc::concurrent_transactions;
        if (!newcomer && held.epoch != txn.producer.epoch) {
            return held.epoch == txn.previous_epoch ? broker_errc::none : broker_errc::producer_fenced;
        }
        raise_epoch(txn);
        if (newcomer) txn.previous_epoch = -1;
        return broker_errc::none;
    }

    void raise_epoch(transaction& txn) {
        txn.previous_epoch = txn.producer.epoch;
        if (txn.producer.epoch < last_usable_epoch) {
            ++txn.producer.epoch;
        } else {
            txn.previous_id = std::exchange(txn.producer, {cluster_->next_producer_id(), 0}).id;
        }
    }

    // The coordinator's own abort. Under the old protocol it leaves the producer no way back.
    void fence(transaction& txn) {
        if (cluster_->options.transaction_version >= 2) {
            end_with_new_epoch(txn, false);
            return;
        }
        ++txn.producer.epoch;
        txn.previous_epoch = -1;
        begin_ending(txn, false, txn.producer);
    }

    void end_with_new_epoch(transaction& txn, bool commit) {
        const producer_identity marker{txn.producer.id, static_cast<std::int16_t>(txn.producer.epoch + 1)};
        raise_epoch(txn);
        begin_ending(txn, commit, marker);
    }

    void begin_ending(transaction& txn, bool commit, producer_identity marker) {
        txn.state = phase::ending;
        txn.commit = commit;
        txn.marker = marker;
        txn.markers_due = now_ + marker_delay;
        if (marker_delay.count() == 0) write_markers(txn);
    }

    void write_markers(transaction& txn) {
        for (const auto& [topic, index] : std::exchange(txn.participants, {})) {
            partition_state* partition = cluster_->find_partition(topic, index);
            if (partition != nullptr) partition->log.write_marker(txn.marker.id, txn.marker.epoch, txn.commit);
        }
        for (const auto& [key, offset] : std::exchange(txn.offsets, {})) {
            if (txn.commit) offsets_[key] = offset;
        }
        txn.state = phase::ended;
    }

    cluster_state* cluster_;
    timestamp now_;
    std::map<std::string, transaction> transactions_;
    std::map<offset_key, std::int64_t> offsets_;
};

}  // namespace kurier::detail::mock
