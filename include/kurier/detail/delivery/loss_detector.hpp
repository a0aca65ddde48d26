#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>

#include <kurier/detail/delivery/sequencer.hpp>
#include <kurier/detail/wire/schema.hpp>

namespace kurier::detail {

/// Decides whether a broker has lost records that it acknowledged, or only has a new log for a topic of the same name.
class loss_detector {
public:
    explicit loss_detector(locked& state) noexcept : state_(state) {}

    /// The reply to a batch suggests a loss. If the batch named its topic, it may have reached a newer one of that
    /// name, which only metadata can tell.
    void on_evidence(const batch& witness, const shared_text& evidence) noexcept {
        partition_state& partition = *witness.partition;
        topic_state& topic = *partition.topic;
        partition.next_offset = -1;
        const shared_text words = text_of([&] {
            return (partition.has_leader() ? to_string(partition.leader->node) : "a broker") +
                   " lost acknowledged records of " + partition.name() + ": " + std::string{view_of(evidence)};
        });
        if (!witness.sent_by_name || topic.id == uuid{}) {
            report_loss(partition, words);
            return;
        }
        partition.loss_evidence = words ? words : topic.shared_name;
        if (!topic.loss_seen_after) {
            ++topic.users;
            state_.metadata().add_suspect_topic();
        }
        topic.loss_seen_after = state_.metadata().queries();
        state_.topics().ask_about(topic);
    }

    /// Metadata has shown whether the topic's log is a new one, which explains what looked like a loss.
    void on_metadata(topic_state& topic, std::uint64_t query, bool new_log) noexcept {
        if (!topic.loss_seen_after) return;
        if (!new_log && query <= *topic.loss_seen_after) {
            state_.topics().ask_about(topic);
            return;
        }
        topic.loss_seen_after.reset();
        --topic.users;
        state_.metadata().remove_suspect_topic();
        if (new_log) on_log_gone(topic);
        for (const auto& partition : topic.partitions) {
            const shared_text evidence = std::exchange(partition->loss_evidence, nullptr);
            if (!evidence) continue;
            if (!new_log) report_loss(*partition, evidence);
            partition->transaction_written = state_.transaction().number();
        }
    }

    /// A transaction cannot commit whole if it may have written to a log that is gone.
    void on_log_gone(const topic_state& topic) noexcept {
        const auto written = [this](const auto& each) { return written_in_transaction(*each); };
        if (std::ranges::none_of(topic.partitions, written)) return;
        state_.status().fail_transaction(because(errc::transaction_failed, [&] {
            return "topic " + std::string{topic.name} + " was deleted, maybe with records of this transaction";
        }));
    }

private:
    bool written_in_transaction(const partition_state& partition) const noexcept {
        return partition.transaction_written == state_.transaction().number();
    }

    void report_loss(const partition_state& partition, const shared_text& cause) noexcept {
        const failure why{errc::records_lost, cause};
        state_.outbox().add_loss(
            delivery_access::make(partition.topic->shared_name, partition.index, persistence::possibly_written, cause));
        sequencer{state_}.give_up_identity();
        if (written_in_transaction(partition)) state_.status().fail_transaction(why);

        if (state_.settings().stop_on_data_loss) state_.status().stop(why);
    }

    locked& state_;
};

}  // namespace kurier::detail
