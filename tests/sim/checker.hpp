#pragma once

// Holds a finished run to the promises. It sees the two accounts, and nothing of the producer.

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "history.hpp"
#include "scenario.hpp"

namespace sim {

class checker {
public:
    checker(world& in, const scenario& plan, const history& log)
        : world_(in), plan_(plan), history_(log), records_(log.records), evidence_(log.records.size()) {}

    void run() {
        for (const stored_log& log : history_.logs) read(log);
        for (std::size_t number = 0; number < records_.size(); ++number) check_outcome(number);
        check_callback_order();
        for (const flush_call& call : history_.flushes) check_flush(call);
        for (std::size_t number = 0; number < history_.transactions.size(); ++number) check_transaction(number);
        require(history_.loss_is_plausible || history_.loss_reports == 0, "a false report of loss", 0);
        require(missing_without_callback_ <= history_.failures_without_callback + history_.loss_reports ||
                    plan_.settings.acks == kurier::acks::none,
                "a silent failure", 0);
    }

private:
    using persistence = kurier::persistence;

    struct evidence {
        bool stored = false;
        bool as_reported = false;
        bool visible = false;
    };

    void require(bool kept, std::string_view rule, std::size_t number) {
        if (!kept) world_.violate(rule, "number " + std::to_string(number));
    }

    /// True if `number` is the highest so far under `key`.
    template <class Key>
    static bool ascends(std::map<Key, std::size_t>& highest, const Key& key, std::size_t number) {
        std::size_t& so_far = highest[key];
        return std::exchange(so_far, std::max(so_far, number)) <= number;
    }

    void read(const stored_log& log) {
        const bool exact = plan_.idempotent() && !log.lost_producer_state;
        const bool ordered = exact || (plan_.settings.max_in_flight == 1 && !log.lost_producer_state);
        std::set<std::size_t> seen;
        std::map<std::pair<std::int64_t, std::size_t>, std::size_t> by_producer_id;
        std::map<std::pair<std::size_t, std::size_t>, std::size_t> acknowledged_by_producer;
        for (const log_entry& entry : log.entries) {
            const std::size_t number = std::stoul(entry.value);
            const sent_record& sent = records_.at(number);
            require(entry.value == sent.value && entry.key == sent.key_with_id && log.topic == sent.topic &&
                        log.partition == sent.partition.value_or(log.partition),
                    "stored otherwise than sent", number);
            require(seen.insert(number).second || !exact, "stored twice", number);
            require(ascends(by_producer_id, {entry.producer_id, sent.writer}, number) || !exact, "stored out of order",
                    number);

            const kurier::delivery& told = sent.outcome;
            const bool here = told.partition() == log.partition && (told.offset() == entry.offset || told.offset() < 0);
            if (here && told.offset() >= 0 && ordered)
                require(ascends(acknowledged_by_producer, {sent.producer, sent.writer}, number),
                        "acknowledged out of order", number);
            evidence& found = evidence_[number];
            found = {true, found.as_reported || here, found.visible || entry.visible};
        }
    }

    duration timeout_of(const std::string& topic) const {
        return own_settings(topic).delivery_timeout.value_or(plan_.settings.delivery_timeout);
    }

    kurier::topic_config own_settings(const std::string& topic) const {
        return plan_.settings.topics.contains(topic) ? plan_.settings.topics.at(topic) : kurier::topic_config{};
    }

    duration longest_timeout() const {
        duration longest{};
        for (const std::string& topic : plan_.topics) longest = std::max(longest, timeout_of(topic));
        return longest;
    }

    /// A writer's record may wait behind one of any topic. It then shares the deadline of those that others have sent
    /// to its topic while it was in the ring.
    time_point deadline_of(const sent_record& sent) const {
        const duration limit = sent.writer == 0 ? timeout_of(sent.topic) : longest_timeout();
        time_point last = *sent.accepted;
        if (sent.writer == 0 || sent.reported <= last + limit + sent.excused) return last + limit;
        for (const sent_record& other : records_) {
            const bool passed_it = other.producer == sent.producer && other.writer != sent.writer &&
                                   other.topic == sent.topic && other.accepted &&
                                   *other.accepted <= *sent.accepted + limit + sent.excused;
            if (passed_it) last = std::max(last, *other.accepted);
        }
        return last + limit;
    }

    bool was_purged(const sent_record& sent) const {
        return std::ranges::any_of(history_.purges, [&](const purge_call& call) {
            return call.producer == sent.producer && call.made > sent.began &&
                   call.topic.value_or(sent.topic) == sent.topic;
        });
    }

    void check_outcome(std::size_t number) {
        const sent_record& sent = records_[number];
        const evidence& found = evidence_[number];
        if (!sent.has_callback) {
            missing_without_callback_ += sent.accepted && !found.stored ? 1 : 0;
            return require(sent.accepted || !found.stored, "stored though refused", number);
        }
        require(sent.callbacks == (sent.accepted ? 1 : 0), "not exactly one outcome", number);
        const persistence told = sent.outcome.persistence();
        require(told != persistence::not_written || !found.stored, "stored though reported as not written", number);
        require(sent.cancelled_as != persistence::not_written || !found.stored, "stored though cancelled", number);
        require(sent.decided > 0, "a send waits for ever", number);
        if (!sent.accepted) return;
        require(sent.reported <= deadline_of(sent) + sent.excused, "an outcome after delivery.timeout.ms", number);
        const duration timeout = timeout_of(sent.topic);
        const duration linger = own_settings(sent.topic).linger.value_or(plan_.settings.linger);
        const duration may_be_early = 2 * (linger + timeout / 16);  // Staged, and again in its partition.
        require(sent.error != kurier::errc::delivery_timeout || plan_.rates.slow_callback > 0 ||
                    sent.reported >= *sent.accepted + timeout - may_be_early,
                "a timeout long before delivery.timeout.ms", number);
        require(told != persistence::written || found.as_reported, "not where it was reported", number);
        const persistence success =
            plan_.settings.acks == kurier::acks::none ? persistence::possibly_written : persistence::written;
        require(sent.error ? told != persistence::written : told == success, "error and persistence disagree", number);
        require(
            sent.error != kurier::errc::delivery_timeout || !sent.outcome.cause().empty() || plan_.rates.failed_new > 0,
            "a timeout without a cause", number);
        require(sent.error != kurier::errc::purged || was_purged(sent), "purged by no call of purge", number);
        require(!sent.error || sent.bad || plan_.hostile() || plan_.transactional, "failed for no lasting reason",
                number);
    }

    void check_callback_order() {
        std::map<std::tuple<std::size_t, std::size_t, std::string, std::int32_t>, std::size_t> last_tick;
        for (std::size_t number = 0; number < records_.size(); ++number) {
            const sent_record& sent = records_[number];
            if (sent.callbacks == 0 || sent.outcome.partition() < 0) continue;
            require(ascends(last_tick, {sent.producer, sent.writer, sent.topic, sent.outcome.partition()},
                            sent.reported_tick),
                    "callbacks out of order", number);
        }
    }

    void check_flush(const flush_call& call) {
        if (call.result == kurier::errc::timed_out) return;
        tick previous = 0;
        for (const flush_call& other : history_.flushes) {
            if (other.producer == call.producer && other.ended < call.began && other.result != kurier::errc::timed_out)
                previous = std::max(previous, other.ended);
        }
        for (std::size_t number = 0; number < records_.size(); ++number) {
            const sent_record& sent = records_[number];
            if (sent.producer != call.producer || sent.began > call.began) continue;
            require(sent.decided < call.ended, "a flush returned while a send was waiting", number);
            const bool refused_meanwhile = !sent.accepted && !sent.taken_back && sent.decided > call.began;
            require(call.result || call.is_abort || !refused_meanwhile, "a flush hid a send that found no room",
                    number);
            if (!sent.accepted) continue;
            require(sent.reported_tick < call.ended, "a flush returned before an outcome", number);
            require(call.result || call.is_abort || !sent.error || sent.reported_tick < previous,
                    "a flush hid a failure", number);
        }
    }

    void check_transaction(std::size_t number) {
        using fate = transaction::fate;
        const transaction& checked = history_.transactions[number];
        bool some_visible = checked.offsets_visible;
        bool all_visible = checked.offsets_visible || !checked.offsets_accepted;
        bool failed = false;
        for (std::size_t i = 0; i < records_.size(); ++i) {
            if (records_[i].transaction != number) continue;
            failed = failed || (records_[i].waited && !records_[i].accepted && !records_[i].taken_back);
            if (!records_[i].accepted) continue;
            some_visible = some_visible || evidence_[i].visible;
            all_visible = all_visible && evidence_[i].visible;
            failed = failed || records_[i].error;
        }
        require(!checked.offsets_visible || !checked.offsets_need_fencing || !plan_.old_offset_commits,
                "offsets were committed without their generation", number);
        require(all_visible || !some_visible, "a torn transaction", number);
        require(checked.told != fate::committed || (all_visible && !failed), "a committed transaction is not whole",
                number);
        require(checked.told == fate::committed || checked.told == fate::commit_asked || !some_visible,
                "an aborted transaction is visible", number);
    }

    world& world_;
    const scenario& plan_;
    const history& history_;
    const std::vector<sent_record>& records_;
    std::vector<evidence> evidence_;
    int missing_without_callback_ = 0;
};

}  // namespace sim
