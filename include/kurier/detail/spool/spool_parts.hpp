#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include <kurier/detail/asio/latch.hpp>
#include <kurier/detail/client/accumulator_core.hpp>
#include <kurier/detail/spool/any_spool.hpp>
#include <kurier/detail/spool/append_checks.hpp>
#include <kurier/detail/spool/disk_threads.hpp>
#include <kurier/detail/spool/spool_drain.hpp>
#include <kurier/detail/spool/system_disk.hpp>

namespace kurier::detail {

/// A spool on a real disk, with its threads, and the calls that wait for them.
struct spool_parts {
    spool_parts(any_producer& of, const spool_options& options, std::unique_ptr<buffer_pool> memory,
                outcome_handler on_outcome)
        : producer(of),
          drops_oldest(options.when_full == when_full::drop_oldest),
          interceptors(on_outcome),
          pool(std::move(memory)),
          directory(options.directory),
          store(directory, shared.settings(), options, shared.topic_settings().shortest_linger()),
          drain(shared, store, options, *pool, std::move(on_outcome)) {
        store.signals.room.connect([this] { room.raise(); });
        store.signals.drain.connect([wake = shared.wake()] { wake->raise(); });
    }

    ~spool_parts() {
        if (closer_.joinable()) closer_.join();
    }

    failure append(entry_fields fields, incoming_record& record, bool has_timestamp, bool may_wait,
                   cheap_clock& clock) {
        if (failure fault = checks.check(fields, record, has_timestamp)) return fault;
        std::string with_ids;
        if (record.lacks != 0) {
            if (failure fault = get_ids(fields.topic, record.lacks, may_wait)) return fault;
            std::string bare(record.payload_bytes, '\0');
            record.store(reinterpret_cast<std::byte*>(bare.data()));
            with_ids = shared.ids()->with_ids(fields.topic, as_bytes(bare), record.lacks);
            incoming_record framed = record;
            framed.use_encoded(as_bytes(with_ids));
            framed.lacks = 0;
            return append(fields, framed, has_timestamp, may_wait, clock);
        }

        // Only the I/O thread drops records.
        const bool waits = may_wait && !(drops_oldest && producer.on_io_thread());
        const time_point deadline = waits ? producer.max_block().from(time_point::clock::now()) : at_once;
        const std::size_t size = fields.size() + record.payload_bytes;
        while (true) {
            const std::uint64_t seen = room.get();
            const append_ring::status result = store.ring.try_add<true>(fields, record, size, clock);
            if (result == append_ring::status::added_must_wake) store.signals.disk.raise();
            if (result != append_ring::status::no_room) return {};
            if (failure refusal = store.writer.ask_for_room(size)) return refusal;
            if (!room.wait_past(seen, deadline)) return {errc::buffer_full, disk_is_behind};
        }
    }

    /// Has the records so far synced now. `done` hears when they are, or with `list` of flushes, when Kafka has them.
    std::shared_ptr<spool_wait> begin_wait(wait_list& list, timeout limit, std::function<void(const failure&)> done) {
        auto wait = std::make_shared<spool_wait>(
            spool_wait{store.ring.next_number(), limit.from(time_point::clock::now()), std::move(done)});
        list.add(wait);
        store.writer.hurry(wait->target);
        if (&list == &store.flush_waits) store.signals.drain.raise();
        return wait;
    }

    failure wait_for(wait_list& list, timeout limit) noexcept {
        return blocking([&](auto done) { begin_wait(list, limit, done); });
    }

    failure close() noexcept {
        const std::lock_guard lock{close_mutex_};
        if (closed_) return *closed_;
        drain.stop_handing_over();  // A handler may append.
        store.writer.close();
        failure result = wait_for(store.writer.sync_waits(), timeout::none());
        threads.stop();
        store.writer.sync_waits().close();

        const failure saved = blocking([this](auto done) { drain.close(done); });
        directory.unlock();
        static_cast<void>(producer.call({call_request::kind::close}, shared.settings().close_timeout));
        close_waits.close(closed_.emplace(result ? result : saved));
        return *closed_;
    }

    /// On a thread of its own.
    void begin_close() {
        const std::lock_guard lock{closer_mutex_};
        if (!closer_.joinable()) closer_ = start_thread("kurier-close", [this] { close(); });
    }

    any_producer& producer;
    shared_state& shared = producer.shared();
    const bool drops_oldest;
    const outcome_handler interceptors;
    const shared_text disk_is_behind = share("the disk has not kept up with the appends");
    const std::unique_ptr<buffer_pool> pool;
    event_count room;
    system_disk directory;
    spool_store store;
    const append_checks checks{shared, store.plan, store.ring.size_bytes()};
    spool_drain drain;
    disk_threads threads{store};
    std::atomic<std::uint64_t> refused_appends{0};
    wait_list close_waits;

private:
    template <class Start>
    static failure blocking(Start start) noexcept {
        latch finished;
        failure result{errc::out_of_memory};
        const auto done = [&](const failure& given) {
            result = given;
            finished.open();
        };
        if (invoke_noexcept([&] { start(done); })) finished.wait_until(never);
        return result;
    }

    // Stored without its id, a record could get that of another schema from a later version of the program.
    failure get_ids(std::string_view topic, id_set lacked, bool may_wait) {
        if (may_wait && !producer.on_io_thread()) {
            const error_code error =
                producer.call(call_request::resolve_schemas(std::string{topic}, lacked), producer.max_block());
            return error ? because(error == errc::timed_out ? errc::schema_id_unknown : error, producer.last_cause())
                         : failure{};
        }
        locked state = shared.lock();
        const std::shared_ptr<const schema_call> call = shared.ids()->resolve(state, topic, lacked);
        return call->result().value_or(failure{errc::schema_id_unknown, call->last_error});
    }

    std::mutex close_mutex_;
    std::optional<failure> closed_;
    std::mutex closer_mutex_;
    std::thread closer_;
};

}  // namespace kurier::detail
