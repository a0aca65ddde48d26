#pragma once

#include <cstring>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include <kurier/detail/buffer/shared_state.hpp>

namespace kurier::detail {

/// The compressor policy, erased. It runs once per batch, so the indirection costs nothing.
class any_compressor {
public:
    virtual ~any_compressor() = default;
    virtual std::unique_ptr<any_compressor> clone() const = 0;
    virtual compression_type type() const = 0;
    virtual std::size_t bound(std::size_t size_bytes) const = 0;
    virtual std::size_t compress(byte_span in, std::span<std::byte> out) = 0;
    virtual error_code decompress(byte_span in, decompression_buffer& out) = 0;
};

template <compressor Compressor>
class compressor_of final : public any_compressor {
public:
    explicit compressor_of(Compressor policy) : policy_(std::move(policy)) {}

    std::unique_ptr<any_compressor> clone() const override { return std::make_unique<compressor_of>(policy_); }
    compression_type type() const override { return policy_.type(); }
    std::size_t bound(std::size_t size_bytes) const override { return policy_.bound(size_bytes); }
    std::size_t compress(byte_span in, std::span<std::byte> out) override { return policy_.compress(in, out); }
    error_code decompress(byte_span in, decompression_buffer& out) override { return policy_.decompress(in, out); }

private:
    Compressor policy_;
};

/// Compresses sealed batches, outside the lock, on whichever threads call `compress_one`.
class compression_queue {
public:
    compression_queue(record_store& store, std::unique_ptr<any_compressor> model)
        : store_(store), model_(std::move(model)), type_(model_->type()) {}

    compression_type type() const noexcept { return type_; }

    /// For use under the lock.
    any_compressor& model() noexcept { return *model_; }

    /// The block that a batch of one such record needs. One that is too large for the reserve brings the room to
    /// compress into with it, behind its bytes.
    std::size_t block_for(std::size_t record_bytes) const {
        const bool brings_room = type_ != compression_type::none && record_bytes > store_.batch_limit;
        return buffer_pool::block_size(record_bytes + (brings_room ? model_->bound(record_bytes) : 0));
    }

    /// Whether so much waits that a sender had better help than add to it. Under the lock.
    bool behind() const noexcept { return store_.to_compress_bytes > store_.pool.budget_bytes() / 8; }

    /// Compresses the oldest sealed batch. Returns its size before, or 0 if there was none to do.
    std::size_t compress_one() noexcept {
        job work;
        if (!begin(work)) return 0;
        std::size_t size = 0;
        work.thrown = thrown_by([&] { size = work.codec->compress(work.input, work.output); });
        const std::size_t raw_bytes = work.input.size();
        finish(work, size <= work.output.size() ? size : 0);
        return raw_bytes;
    }

    /// Has up to `most` other threads compress. `start` must lead to one call of `help`, on any thread. Under the lock.
    void use_helpers(std::function<void()> start, std::size_t most) {
        start_helper_ = std::move(start);
        most_helpers_ = most;
    }

    void help() {
        while (compress_one() > 0) {
        }
        const record_store::guard lock{store_};
        --helpers_;
        if (running_ == 0 && !store_.to_compress.empty()) store_.nudge();
    }

    /// The I/O side's part: it starts helpers if there are any, and else does a little itself. True if it did.
    bool take_turn() {
        constexpr std::size_t bytes_per_turn = std::size_t{128} << 10;
        if (type_ == compression_type::none) return false;
        std::function<void()> start;
        std::size_t wanted = 0;
        {
            const record_store::guard lock{store_};
            if (store_.to_compress.empty()) return false;
            start = start_helper_;
            wanted = std::min(store_.to_compress.size(), most_helpers_ - std::min(most_helpers_, helpers_));
            helpers_ += wanted;
        }
        while (wanted > 0 && invoke_noexcept(start)) --wanted;
        if (wanted > 0) {
            const record_store::guard lock{store_};
            helpers_ -= wanted;
            start = nullptr;
        }
        std::size_t done = 0;
        for (std::size_t last = 1; !start && last > 0 && done < bytes_per_turn; done += last) last = compress_one();
        return done > 0;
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
        const record_store::guard lock{store_};
        while (!store_.to_compress.empty()) {
            batch& next = store_.to_compress.front();
            const bool wanted = next.state == batch::stage::sealed;
            const bool equipped = wanted && equip(work, next);
            if (wanted && !equipped && running_ > 0) return false;  // A running job will give its room back.
            store_.to_compress.pop_front();
            store_.to_compress_bytes -= next.raw_bytes;
            if (equipped) {
                next.state = batch::stage::compressing;
                ++running_;
                return true;
            }
            retire(next);
        }
        return false;
    }

    bool equip(job& work, batch& next) noexcept {
        work.output = {};
        const std::exception_ptr thrown = thrown_by([&] {
            if (idle_.empty()) {
                idle_.reserve(running_ + 1);
                idle_.push_back(model_->clone());
            }
            const std::size_t bound = model_->bound(next.raw_bytes);
            work.output = std::span{next.data.data(), next.data.size()}.subspan(next.raw_bytes);
            if (work.output.size() >= bound) return;
            work.scratch = store_.pool.acquire_out_of_turn(bound);
            work.output = {work.scratch.data(), work.scratch.size()};
        });
        if (thrown) on_failure(next, thrown);
        if (thrown || work.output.empty()) return false;
        work.source = &next;
        work.input = next.bytes();
        work.codec = std::move(idle_.back());
        idle_.pop_back();
        return true;
    }

    // The result moves to a block of its own size, or else over the records. It is dropped, and the batch goes
    // uncompressed, only if the codec failed or made it too large to keep.
    void finish(job& work, std::size_t size) noexcept {
        batch& source = *work.source;
        const bool keep =
            size > 0 && size <= std::max(source.raw_bytes, store_.settings.max_request_bytes - batch_header_bytes);
        if (keep && buffer_pool::block_size(size) < source.data.size()) {
            const record_store::guard lock{store_};
            work.smaller = store_.pool.acquire_out_of_turn(size);
        }
        const bool kept = keep && size <= source.data.size();
        if (kept) std::memmove(work.smaller ? work.smaller.data() : source.data.data(), work.output.data(), size);

        const record_store::guard lock{store_};
        if (work.smaller) source.data = std::move(work.smaller);
        if (kept) {
            source.end = source.limit = source.data.data() + size;
            source.codec = type_;
            store_.recharge(source);
        }
        if (size == 0) on_failure(source, work.thrown);
        work.scratch = {};
        idle_.push_back(std::move(work.codec));
        --running_;
        retire(source);
    }

    void on_failure(const batch& source, const std::exception_ptr& thrown) noexcept {
        const shared_text words = text_of([&] {
            return (thrown ? std::string{view_of(text_of("the compressor", thrown))} : "the compressor failed") +
                   "; a batch for " + source.partition->name() + " goes uncompressed";
        });
        store_.causes.note(last_trouble_, words);
        store_.log(log_level::warning, "compressor", words);
    }

    void retire(batch& source) noexcept {
        if (source.state != batch::stage::done) {
            source.state = batch::stage::packed;
            store_.schedule(*source.partition);
        }
        store_.release(source);
        if (store_.someone_waits || !store_.to_compress.empty()) store_.nudge();
    }

    record_store& store_;
    std::unique_ptr<any_compressor> model_;
    const compression_type type_;
    std::vector<std::unique_ptr<any_compressor>> idle_;
    std::size_t running_ = 0;
    std::function<void()> start_helper_;
    std::size_t most_helpers_ = 0;
    std::size_t helpers_ = 0;
    trouble last_trouble_;
};

}  // namespace kurier::detail
