#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/spool/spool_reports.hpp>
#include <kurier/detail/spool/spool_store.hpp>

namespace kurier::detail {

using named_queue = std::pair<const queue_key, record_queue>;

/// The records that wait, as the I/O side sees them: the state, and the logs that it refers to. Nothing lasts until
/// `save`. After any exception, this is thrown away and made anew from the last state, as after a crash.
class backlog {
public:
    backlog(spool_store& store, spool_reports& reports)
        : store_(store), reports_(reports), state_(store.states.last().value()) {
        for (const auto& [id, bases] : list_segments(store.files)) {
            if (id != main_log) parked_.try_emplace(id, store.files, id, bases);
        }
        save();  // One that failed may have reached the disk, and refer to files that are about to go.
    }

    spool_state& state() noexcept { return state_; }
    spool_store& store() noexcept { return store_; }
    spool_reports& reports() noexcept { return reports_; }
    entry_reader& reader() noexcept { return reader_; }

    named_queue& queue(queue_key key) { return *state_.queues.try_emplace(std::move(key)).first; }
    named_queue& refused() noexcept { return refused_; }

    segment_files& log(log_id id) {
        return id == main_log ? store_.log
                              : parked_.try_emplace(id, store_.files, id, std::vector<std::uint64_t>{}).first->second;
    }

    /// Takes note of what has been synced. Only that is read, so nothing is sent that a power cut could take back.
    void catch_up() {
        const std::uint64_t before = state_.synced.position;
        state_.synced = store_.writer.synced();
        changed_ = changed_ || state_.synced.position != before;
    }

    bool has_unread() const noexcept { return state_.read.position < state_.synced.position; }

    /// The main log's next record, which the caller must put in a queue. Null if the rest is damaged.
    const entry* read_next() {
        log_mark& read = state_.read;
        const entry* const found = reader_.next(store_.log, read.position, state_.synced.position);
        if (found == nullptr) {
            skip_to(state_.synced.position, state_.synced.number);
            return nullptr;
        }
        skip_to(found->position, found->number);
        read.position = found->end();
        read.number = std::min(found->number + 1, state_.synced.number);
        if (found->note) read.checkpoint = *found->note;
        return found;
    }

    /// The queue's first batch, or null if it has none.
    stored_batch* first_batch(record_queue& of, std::size_t limit_bytes) {
        if (of.front.empty() && of.has_parked()) take_parked(of, limit_bytes);
        if (of.front.empty() && !of.back.empty()) of.front.splice(of.front.end(), of.back, of.back.begin());
        return of.front.empty() ? nullptr : &of.front.front();
    }

    /// Calls `visit(entry)` for the records of a batch that are intact, and returns how many that are.
    template <class Visit>
    std::uint32_t read(const stored_batch& batch, Visit visit) {
        segment_files& from = log(batch.log);
        std::uint32_t count = 0;
        batch.extents.each([&](std::uint64_t position, std::uint64_t end) {
            while (position < end) {
                const entry* const found = reader_.next(from, position, end);
                if (found == nullptr) return;
                position = found->end();
                ++count;
                visit(*found);
            }
        });
        return count;
    }

    /// The same for a queue's first batch, which then leaves it. Those that are damaged are reported.
    template <class Visit>
    void consume_first(record_queue& of, Visit visit) {
        const stored_batch& batch = of.front.front();
        on_read(batch, read(batch, visit));
        pop_first(of);
    }

    void pop_first(record_queue& of) noexcept {
        of.front.pop_front();
        changed_ = true;
    }

    void on_read(const stored_batch& batch, std::uint32_t intact) {
        if (intact < batch.count)
            on_lost(batch.log, batch.extents.first_position(), batch.count - intact, state_.read.number);
    }

    /// Gives back the memory of the batches' encoded copies.
    void forget_copies() noexcept {
        for (auto& [key, each] : state_.queues) {
            for (stored_batch& batch : each.front) batch.copy.reset();
            for (stored_batch& batch : each.back) batch.copy.reset();
        }
    }

    /// No record below this number waits for Kafka.
    std::uint64_t first_waiting() const noexcept {
        std::uint64_t first = has_unread() ? state_.read.number : state_.synced.number;
        for (const auto& [key, each] : state_.queues) {
            if (!key.refused() && !each.empty()) first = std::min(first, each.first_number());
        }
        return first;
    }

    bool changed() const noexcept { return changed_; }
    void set_changed() noexcept { changed_ = true; }

    /// Writes and syncs the state, and then deletes the files that it no longer needs.
    void save() {
        const std::map<log_id, std::uint64_t> needed = first_needed();
        for (auto& [key, each] : state_.queues) {
            if (!needed.contains(each.parked.id)) each.parked = {};
        }
        try {
            store_.states.save(state_);
        } catch (const spool_error& error) {
            // With very many queues it outgrows its files.
            if (error.why.error != errc::disk_full || !store_.space.spare().lend()) throw;
            store_.states.save(state_);
        }

        changed_ = false;

        if (store_.space.update(needed.at(main_log), trim_parked(needed))) store_.signals.disk.raise();
    }

private:
    // What lies between `read` and that place is lost.
    void skip_to(std::uint64_t position, std::uint64_t number) {
        log_mark& read = state_.read;
        if (position > read.position) on_lost(main_log, read.position, number - std::min(number, read.number), number);
        read.position = position;
        read.number = number;
    }

    void on_lost(log_id id, std::uint64_t position, std::uint64_t count, std::uint64_t end_number) {
        changed_ = true;
        segment_files& files = log(id);
        reports_.on_lost(std::max<std::uint64_t>(count, 1), end_number, files.path_at(position),
                         ", at or behind byte " + std::to_string(position - files.segment_at(position).base));
    }

    // The numbers in a parked log have gaps, so only its end tells how many records a damaged part had.
    void take_parked(record_queue& of, std::size_t limit_bytes) {
        parked_log& parked = of.parked;
        stored_batch batch{.log = parked.id};
        while (of.has_parked()) {
            const entry* const found = reader_.next(log(parked.id), parked.cursor, parked.end);
            if (found == nullptr) {
                skip_parked(parked, parked.records, parked.end, state_.read.number);
                break;
            }
            // Refusals stay with the one before them that has their words. Those were one batch before they were
            // parked.
            const bool lacks_words =
                found->kind == entry::has_refusal && found->note.size() == refusal_note::fixed_bytes;
            if (batch.count > 0 && !batch.takes(parked.id, *found, lacks_words ? 3 * limit_bytes : limit_bytes)) break;
            batch.add(*found);
            parked.next_number = found->number + 1;
            if (parked.records > 0) --parked.records;
            const std::uint64_t in_gap =
                std::min<std::uint64_t>(parked.records, found->position > parked.cursor ? 1 : 0);
            skip_parked(parked, found->end() == parked.end ? parked.records : in_gap, found->end(), found->number);
        }
        if (batch.count > 0) of.front.push_back(std::move(batch));
    }

    void skip_parked(parked_log& parked, std::uint64_t lost, std::uint64_t position, std::uint64_t number) {
        if (lost > 0) on_lost(parked.id, parked.cursor, lost, number);
        parked.records -= lost;
        parked.cursor = position;
    }

    // By log. One that nothing needs is left out.
    std::map<log_id, std::uint64_t> first_needed() const {
        std::map<log_id, std::uint64_t> first{{main_log, state_.read.position}};
        const auto need = [&first](log_id id, std::uint64_t position) {
            std::uint64_t& least = first.try_emplace(id, position).first->second;
            least = std::min(least, position);
        };
        for (const auto& [key, each] : state_.queues) {
            if (each.has_parked()) need(each.parked.id, each.parked.cursor);
            each.each_batch([&](const stored_batch& batch) { need(batch.log, batch.extents.first_position()); });
        }
        return first;
    }

    // Returns the bytes that are left.
    std::uint64_t trim_parked(const std::map<log_id, std::uint64_t>& needed) {
        std::erase_if(parked_, [&](auto& each) {
            if (!needed.contains(each.first)) log(each.first).remove_from(0);
            return !needed.contains(each.first);
        });
        std::uint64_t left = 0;
        for (const auto& [key, each] : state_.queues) {
            if (each.parked.id == main_log) continue;
            segment_files& files = log(each.parked.id);
            files.remove_before(needed.at(each.parked.id), each.parked.end);
            left += files.bytes_up_to(each.parked.end);
        }
        return left;
    }

    spool_store& store_;
    spool_reports& reports_;
    spool_state state_;
    named_queue& refused_ = queue({});
    entry_reader reader_;
    std::map<log_id, segment_files> parked_;

    bool changed_ = false;
};

}  // namespace kurier::detail
