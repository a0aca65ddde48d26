#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include <kurier/detail/buffer/incoming_record.hpp>
#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/detail/spool/space_plan.hpp>
#include <kurier/spool_options.hpp>

namespace kurier::detail {

/// Throws `config_error` for what a spool cannot work with.
inline void check_spool_settings(const config& settings, const spool_options& options) {
    const auto require = [](bool holds, const char* otherwise) {
        if (!holds) throw config_error{otherwise};
    };
    require(!options.directory.empty(), "a spool needs a directory");
    require(options.directory.find('\0') == std::string::npos, "a spool's directory cannot have a NUL in its name");
    require(options.max_bytes >= space_plan::least_max_bytes, "a spool's max_bytes must be at least 65536");
    require(options.sync_interval.count() >= 0, "a spool's sync_interval cannot be negative");
    require(options.producer_id_expiration.count() > 0, "a spool's producer_id_expiration must be positive");
    require(
        settings.transactional_id.empty(),
        "a spool cannot have a transactional.id: after a crash, nothing tells whether the last commit went through");
    require(!settings.stop_on_data_loss,
            "a spool cannot honour stop.on.data.loss: it does not watch for brokers that lose records");
    require(settings.acks == acks::all, "a spool needs acks=all, since it deletes a record once that is acknowledged");
}

/// Refuses the records that could never be stored or sent.
class append_checks {
public:
    append_checks(shared_state& shared, const space_plan& plan, std::size_t ring_bytes)
        : shared_(shared),
          partitioner_(shared.lock().partitioner()),
          most_bytes_(std::min(plan.record_bytes, ring_bytes)) {}

    /// An entry of up to this size is not too large for any topic.
    std::size_t plain_bytes() const noexcept {
        const std::size_t request = shared_.settings().max_request_bytes;
        return std::min(most_bytes_, request - std::min(request, batch_header_bytes));
    }

    bool places_all_keys() const noexcept {
        const auto places = [this](const auto& each) { return places_keys(shared_.topic_settings().of(each.first)); };
        return places_keys(shared_.topic_settings().of({})) && std::ranges::all_of(shared_.settings().topics, places);
    }

    failure check(const entry_fields& fields, const incoming_record& record, bool has_timestamp) const {
        if (!valid_topic_name(fields.topic))
            return because(errc::invalid_topic, "the topic is \"" + printable(fields.topic) + '"');
        if (record.named && (record.partition < 0 || record.partition >= most_partitions))
            return because(errc::unknown_partition, "no topic has a partition " + std::to_string(record.partition));
        if (has_timestamp && record.timestamp < 0) return {errc::invalid_timestamp};
        if (fields.note.size() > largest_checkpoint_bytes)
            return because(errc::checkpoint_too_large, "this one has " + std::to_string(fields.note.size()));

        const topic_settings& topic = shared_.topic_settings().of(fields.topic);
        const std::size_t request = shared_.settings().max_request_bytes;
        if (const std::size_t sent = batch_header_bytes + record.lone_bytes();
            topic.compressor == nullptr && sent > request) {
            return because(errc::record_too_large, "the record takes " + std::to_string(sent) +
                                                       " bytes in a batch; max.request.size is " +
                                                       std::to_string(request));
        }
        if (const std::size_t stored = fields.size() + record.payload_bytes; stored > most_bytes_) {
            return because(errc::record_too_large,
                           "the record takes " + std::to_string(stored) + " bytes in the spool, whose limit is " +
                               std::to_string(most_bytes_) + "; raise max_bytes, max.request.size or buffer.memory");
        }
        const bool keyed = !record.named && record.fields.key.size() > 0 && !topic.ignores_keys;
        return {keyed && !places_keys(topic) ? errc::partitioner_not_chosen : error_code{}};
    }

private:
    bool places_keys(const topic_settings& topic) const noexcept {
        return partitioner_.is_runtime() ? topic.partitioner.places_keys() : partitioner_.places_keys;
    }

    shared_state& shared_;
    const any_partitioner partitioner_;
    const std::size_t most_bytes_;
};

}  // namespace kurier::detail
