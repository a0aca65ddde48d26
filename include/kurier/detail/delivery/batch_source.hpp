#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include <kurier/detail/buffer/payload_source.hpp>
#include <kurier/detail/buffer/shared_state.hpp>
#include <kurier/detail/wire/bounded_buffer.hpp>

namespace kurier::detail {

/// Reads failed records back from the batch whose callbacks are running. A batch is unpacked once, and only if one of
/// them asks.
class batch_source final : public record_source {
public:
    batch_source(shared_state& shared, const batch& done) noexcept : shared_(shared), batch_(done) {}

    /// `position` is the record's place among the batch's callbacks.
    void select(std::uint32_t position) noexcept { position_ = position; }

    std::optional<owned_record> read() override {
        const auto is_before = [this](const rejection& each) { return each.position < position_; };
        const auto bad = std::partition_point(batch_.removed.begin(), batch_.removed.end(), is_before);
        if (bad != batch_.removed.end() && bad->position == position_ && bad->payload)
            return owned_from(as_bytes(*bad->payload));

        if (records_.empty()) unpack();
        if (position_ >= records_.size()) return std::nullopt;
        return owned_from(records_[position_].payload, records_[position_].attributes);
    }

private:
    // From the back, since the first records of a staged batch may have moved on.
    void unpack() {
        std::vector<stored_record> stored;
        for (byte_reader in{plain_records()}; !in.rest().empty();) stored.push_back(read_record(in));
        if (stored.empty()) return;

        std::vector<stored_record> all(batch_.count + batch_.removed.size());
        auto bad = batch_.removed.rbegin();
        for (std::size_t place = all.size(); place-- > 0;) {
            const bool rejected = bad != batch_.removed.rend() && bad->position == place;
            const bool gone = rejected && bad->payload;
            if (rejected) ++bad;
            if (gone) continue;
            BOOST_ASSERT(!stored.empty());
            all[place] = stored.back();
            stored.pop_back();
        }
        records_ = std::move(all);
    }

    // Empty if the compressor cannot read its own output.
    byte_span plain_records() {
        const std::unique_ptr<any_compressor> codec = codec_once_settled();
        if (!codec && batch_.shared.empty()) return batch_.bytes();

        plain_ = bounded_buffer{codec ? batch_.raw_bytes : batch_.record_bytes()};
        if (codec) {
            const bool whole = !codec->decompress(batch_.bytes(), plain_) && plain_.remaining_bytes() == 0;
            return whole ? plain_.bytes() : byte_span{};
        }
        batch_.each_piece([this](byte_span piece) {
            std::copy(piece.begin(), piece.end(), plain_.prepare(piece.size()).begin());
            plain_.commit(piece.size());
        });
        return plain_.bytes();
    }

    // A thread that compressed the batch may be copying the result over its records. No later one will, as it is done.
    std::unique_ptr<any_compressor> codec_once_settled() {
        for (;; std::this_thread::yield()) {
            const locked state = shared_.lock();
            if (batch_.being_replaced) continue;
            return batch_.codec != compression_type::none ? settings_of(batch_).compressor->model().clone() : nullptr;
        }
    }

    shared_state& shared_;
    const batch& batch_;
    std::uint32_t position_ = 0;
    bounded_buffer plain_{0};
    std::vector<stored_record> records_;  // By position.
};

}  // namespace kurier::detail
