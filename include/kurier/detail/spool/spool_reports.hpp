#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include <kurier/config_fields.hpp>
#include <kurier/detail/buffer/callback.hpp>
#include <kurier/detail/buffer/lone_delivery.hpp>
#include <kurier/detail/buffer/payload_source.hpp>
#include <kurier/detail/delivery/throttled_log.hpp>
#include <kurier/detail/spool/state_format.hpp>
#include <kurier/spool_stats.hpp>

namespace kurier::detail {

/// Counts what becomes of a spool's records, and tells the user. It belongs to the I/O side.
class spool_reports {
public:
    /// `first_number` is that of this run's first record.
    spool_reports(const config& settings, std::uint64_t first_number, outcome_handler on_refused,
                  outcome_handler interceptors)
        : settings_(settings),
          first_number_(first_number),
          log_(settings.log),
          on_refused_(std::move(on_refused)),
          interceptors_(std::move(interceptors)) {}

    const spool_stats& counted() const noexcept { return counted_; }
    void set_time(time_point now) noexcept { now_ = now; }

    void log(log_level level, std::string_view subject, std::string_view text) noexcept {
        log_.write(level, subject, text, now_);
    }

    /// In these two, none of the records has a number of `end_number` or more.
    void on_lost(std::uint64_t count, std::uint64_t end_number, const std::string& path, const std::string& detail) {
        counted_.lost_records += count;
        on_gone(because(errc::spool_damaged, records(count) + " lost in " + printable(path) + detail), end_number,
                path);
    }

    void on_dropped(std::uint64_t count, std::uint64_t end_number) {
        counted_.dropped_records += count;
        if (count > 0)
            on_gone(because(errc::records_dropped, records(count) + " dropped, as the spool is full"), end_number, {});
    }

    void on_repeated(std::uint64_t count) noexcept { counted_.repeated_records += count; }

    void on_possibly_doubled(const queue_key& key, std::uint64_t count, std::string_view why) {
        counted_.possible_duplicates += count;
        const std::string where = key.topic.empty() ? "" : " to " + key.name();
        tell(because(errc::possible_duplicates, records(count) + " sent again" + where + ", since " + std::string{why}),
             key, key.name());
    }

    /// Before a batch loses its intent, with no acknowledgement.
    void on_renumbered(const queue_key& key, const stored_batch& batch, std::string_view why) {
        if ((batch.in_doubt || batch.attempt) && !batch.reported_as_doubled) on_possibly_doubled(key, batch.count, why);
    }

    bool sees_deliveries() const noexcept { return interceptors_ != nullptr; }
    void on_delivered(const delivery& outcome) const noexcept {
        invoke_noexcept([&] { interceptors_({}, outcome); });
    }

    /// As it joins the refused records.
    void on_refused(const entry& record, const refusal_note& note) noexcept {
        ++counted_.refused_records;
        if (!unreturned_) unreturned_ = note.why;
        if (interceptors_) call(interceptors_, record, note);
        if (on_refused_) return;
        if (settings_.on_error) {
            call(settings_.on_error, record, note);
            return;
        }
        invoke_noexcept([&] {
            log(log_level::error, note.why.error.message(),
                "a record for topic " + std::string{record.topic} +
                    " was refused, and is kept on disk: " + note.why.words());
        });
    }

    bool has_handler() const noexcept { return on_refused_ != nullptr; }

    /// A handler that throws has not taken the record, and gets no more.
    void hand_over(const entry& record, const refusal_note& note) noexcept {
        const std::exception_ptr thrown = on_refused_ ? call(on_refused_, record, note) : nullptr;
        if (!thrown) return;
        on_refused_ = nullptr;
        log(log_level::error, "on_refused",
            view_of(text_of("refused records are kept on disk from now on, as on_refused", thrown)));
    }

    /// For a flush: the first since the last call.
    failure take_failure() noexcept { return std::exchange(unreturned_, {}); }

private:
    static std::string records(std::uint64_t count) {
        return std::to_string(count) + (count == 1 ? " record is" : " records are");
    }

    static std::exception_ptr call(const outcome_handler& handler, const entry& record,
                                   const refusal_note& note) noexcept {
        encoded_source source{record.payload};
        delivery outcome = lone_delivery(note.why, record.topic, note.partition,
                                         note.maybe_written ? persistence::possibly_written : persistence::not_written);
        delivery_access::time(outcome) = timestamp{std::chrono::milliseconds{record.timestamp}};
        const record_loan loan{source, outcome};
        return thrown_by([&] { handler(note.why.error, outcome); });
    }

    // A flush vouches for the records that this run has appended.
    void on_gone(const failure& why, std::uint64_t end_number, const std::string& subject) {
        if (!unreturned_ && end_number > first_number_) unreturned_ = why;
        tell(why, {}, subject);
    }

    void tell(const failure& why, const queue_key& about, const std::string& subject) {
        if (!settings_.on_error) {
            log(why.error == errc::spool_damaged ? log_level::error : log_level::warning, why.error.message() + subject,
                why.words());
            return;
        }
        const delivery outcome = lone_delivery(why, about.topic, about.partition, persistence::possibly_written);
        invoke_noexcept([&] { settings_.on_error(why.error, outcome); });
    }

    const config& settings_;
    const std::uint64_t first_number_;
    throttled_log log_;
    outcome_handler on_refused_;
    const outcome_handler interceptors_;
    spool_stats counted_;
    failure unreturned_;
    time_point now_{};
};

}  // namespace kurier::detail
