#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <kurier/detail/buffer/shared_state.hpp>

namespace kurier::detail {

/// Compresses sealed batches, outside the lock, on whichever threads call it.
class batch_compressor {
public:
    explicit batch_compressor(shared_state& shared) noexcept : shared_(shared) {}

    /// Whether so much waits that a sending thread had better help than add to it.
    static bool behind(locked& state) noexcept {
        return state.compression().waiting_bytes() > state.memory().budget_bytes() / 8;
    }

    /// Compresses the oldest sealed batch. Returns its size before, or 0 if there was none to do.
    std::size_t compress_one() noexcept {
        job work;
        if (!begin(work)) return 0;
        std::size_t size = 0;
        work.thrown = thrown_by([&] { size = work.codec->compress(work.input, work.output); });
        finish(work, size <= work.output.size() ? size : 0);
        return work.input.size();
    }

    /// Compresses until nothing is left, or `most_bytes` are done. True if there was anything.
    bool compress_up_to(std::size_t most_bytes = SIZE_MAX) noexcept {
        std::size_t done = 0;
        while (done < most_bytes) {
            const std::size_t size = compress_one();
            if (size == 0) break;
            done += size;
        }
        return done > 0;
    }

    /// What a helper does once it is started.
    void help() noexcept {
        compress_up_to();
        locked state = shared_.lock();
        compression_queue& queue = state.compression();
        queue.release_helpers(1);
        if (queue.running() == 0 && !queue.empty()) state.request_poll();
    }

    /// The I/O side's part: it starts helpers if there are any, and else does a little itself. True if it did.
    bool poll() {
        constexpr std::size_t bytes_per_poll = std::size_t{128} << 10;
        if (!shared_.topic_settings().any_compressed()) return false;
        locked state = shared_.lock();
        if (state.compression().empty()) return false;
        const compression_queue::helper_starter start = state.compression().starter();
        std::size_t unstarted = state.compression().reserve_helpers();
        state.unlock();

        while (unstarted > 0 && invoke_noexcept(*start)) --unstarted;
        if (start && unstarted == 0) return false;
        if (unstarted > 0) shared_.lock().compression().release_helpers(unstarted);
        return compress_up_to(bytes_per_poll);
    }

private:
    struct job {
        batch* source = nullptr;
        std::unique_ptr<any_compressor> codec;
        byte_span input;
        std::span<std::byte> output;
        buffer scratch;
        buffer smaller;
        std::exception_ptr thrown;
    };

    bool begin(job& work) noexcept {
        locked state = shared_.lock();
        compression_queue& queue = state.compression();
        while (!queue.empty()) {
            batch& next = queue.front();
            const bool wanted = next.state == batch::stage::sealed;
            const bool equipped = wanted && equip(state, work, next);
            if (wanted && !equipped && queue.running() > 0) return false;  // A running job will give its room back.
            queue.pop();
            if (equipped) {
                next.move_to(batch::stage::compressing);
                queue.on_started();
                return true;
            }
            retire(state, next);
        }
        return false;
    }

    static bool equip(locked& state, job& work, batch& next) noexcept {
        compressor_pool& codec = *settings_of(next).compressor;
        work.output = {};
        const std::exception_ptr thrown = thrown_by([&] {
            codec.prepare_copy();
            const std::size_t bound = codec.model().bound(next.raw_bytes);
            work.output = std::span{next.data.data(), next.data.size()}.subspan(next.raw_bytes);
            if (work.output.size() >= bound) return;
            work.scratch = state.memory().acquire(bound);
            work.output = {work.scratch.data(), work.scratch.size()};
        });
        if (thrown) on_failure(state, next, thrown);
        if (thrown || work.output.empty()) return false;
        work.source = &next;
        work.input = next.bytes();
        work.codec = codec.lend();
        return true;
    }

    // The result moves to a block of its own size, or else over the records. It is dropped, and the batch goes
    // uncompressed, only if the codec failed or made it too large to keep.
    void finish(job& work, std::size_t size) noexcept {
        batch& source = *work.source;
        const bool usable =
            size > 0 && size <= std::max(source.raw_bytes, shared_.settings().max_request_bytes - batch_header_bytes);
        const bool kept = usable && size <= source.data.size() && begin_replacing(work, size);
        if (kept) std::memmove(work.smaller ? work.smaller.data() : source.data.data(), work.output.data(), size);

        locked state = shared_.lock();
        compressor_pool& codec = *settings_of(source).compressor;
        source.being_replaced = false;
        if (work.smaller) source.data = std::move(work.smaller);
        if (kept) {
            source.end = source.limit = source.data.data() + size;
            source.codec = codec.type();
            state.memory().charge(source);
        }
        if (size == 0) on_failure(state, source, work.thrown);
        work.scratch = {};
        codec.give_back(std::move(work.codec));
        state.compression().on_finished();
        retire(state, source);
    }

    // False if the batch has failed meanwhile: its callbacks may be reading its records.
    bool begin_replacing(job& work, std::size_t size) noexcept {
        locked state = shared_.lock();
        batch& source = *work.source;
        if (source.done()) return false;
        if (buffer_pool::block_size(size) < source.data.size()) work.smaller = state.memory().acquire(size);
        source.being_replaced = true;
        return true;
    }

    static void on_failure(locked& state, const batch& source, const std::exception_ptr& thrown) noexcept {
        const shared_text words = text_of([&] {
            return (thrown ? std::string{view_of(text_of("the compressor", thrown))} : "the compressor failed") +
                   "; a batch for " + source.partition->name() + " goes uncompressed";
        });
        noted_error never_resolved;
        state.causes().note(never_resolved, words);
        state.outbox().log(log_level::warning, "compressor", words);
    }

    static void retire(locked& state, batch& source) noexcept {
        if (!source.done()) {
            source.move_to(batch::stage::packed);
            state.brokers().schedule(*source.partition);
        }
        state.batches().release(source);
        if (state.memory().wanted() || !state.compression().empty()) state.request_poll();
    }

    shared_state& shared_;
};

}  // namespace kurier::detail
