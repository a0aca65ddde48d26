#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/spool/file_header.hpp>
#include <kurier/detail/spool/state_format.hpp>

namespace kurier::detail {

/// Keeps the spool's state on the disk, in files whose room is set aside, so that a full disk still drains.
///
/// Two of them take turns, so a torn write leaves the state before it, under which nothing else was sent. The third
/// is a copy of the newer one, so that damage to any one file loses nothing.
class state_files {
public:
    static std::array<std::string, 3> names() { return {"state-0", "state-1", "state-copy"}; }

    /// Finds the newest state that is intact, and changes nothing.
    explicit state_files(disk& files) : disk_(files) {
        for (const std::string& name : names()) {
            if (const auto file = disk_.open(name)) consider(*file);
        }
    }

    /// The last that was found or saved.
    std::optional<spool_state> last() const { return body_.empty() ? std::nullopt : state_reader::decode(body_); }

    /// Before the first `save`. A killed process may have left the last state unsynced, and the only synced one must
    /// not be overwritten until it is.
    void prepare(std::uint64_t file_bytes) {
        for (std::size_t i = 0; i < files_.size(); ++i) {
            files_[i] = disk_.open_or_create(names()[i]);
            const std::uint64_t size = files_[i]->size();
            try {
                files_[i]->reserve(file_bytes);
            } catch (const spool_error& error) {
                if (error.why.error != errc::disk_full || size == 0) throw;
            }
        }
        disk_.sync();
        if (!body_.empty()) write(generation_, body_);
    }

    /// Once this has returned, a later run finds this state. If it throws, that finds this one or the one before.
    void save(const spool_state& state) {
        std::string body = state_writer::encode(state);
        write(generation_ + 1, body);
        ++generation_;
        body_ = std::move(body);
    }

private:
    static constexpr std::size_t frame_bytes = file_header_bytes + 16;  // With a CRC, a size and a generation.

    void consider(disk_file& file) {
        std::array<std::byte, frame_bytes> frame{};
        file.read(0, frame);
        byte_reader in{std::span{frame}.subspan(file_header_bytes)};
        const auto crc = in.big<std::uint32_t>();
        const byte_span checked = in.rest();
        const auto size = in.big<std::uint32_t>();
        const auto generation = in.big<std::uint64_t>();
        if (generation <= generation_ || generation >= segment_name::largest_position || size > file.size()) return;

        std::string body(size, '\0');
        file.read(frame_bytes, std::as_writable_bytes(std::span{body}));
        if (crc != crc32c(as_bytes(body), crc32c(checked)) || !state_reader::decode(body)) return;
        generation_ = generation;
        body_ = std::move(body);
    }

    void write(std::uint64_t generation, std::string_view body) {
        bytes_.resize(frame_bytes + body.size());
        std::byte* const crc = std::ranges::copy(file_header(), bytes_.data()).out;
        std::ranges::copy(as_bytes(body),
                          store_big(store_big(crc + 4, static_cast<std::uint32_t>(body.size())), generation));
        store_big(crc, crc32c(std::span{bytes_}.subspan(file_header_bytes + 4)));

        disk_file& in_turn = *files_[generation % 2];
        in_turn.write(0, bytes_);
        in_turn.sync();
        files_[2]->write(0, bytes_);
    }

    disk& disk_;
    std::array<std::unique_ptr<disk_file>, 3> files_;
    std::uint64_t generation_ = 0;
    std::string body_;
    std::vector<std::byte> bytes_;  // Kept for its memory.
};

}  // namespace kurier::detail
