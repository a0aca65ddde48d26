#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

/// What the spool's parts throw. The error is `errc::disk_full`, `errc::disk_failed`, or a reason not to open.
class spool_error : public std::exception {
public:
    explicit spool_error(failure given, bool of_block = false) noexcept : why(std::move(given)), bad_block(of_block) {}

    const char* what() const noexcept override { return why.cause ? why.cause->c_str() : "kurier::spool failed"; }

    failure why;
    bool bad_block;  ///< The device cannot give those bytes.
};

/// Why the step whose exception is being handled has failed.
inline failure current_failure() noexcept {
    try {
        throw;
    } catch (const spool_error& error) {
        return error.why;
    } catch (...) {
        return {errc::out_of_memory, text_of("the spool", std::current_exception())};
    }
}

/// What is written survives the process. Only what is synced survives the machine; of the rest, any part may.
class disk_file {
public:
    virtual ~disk_file() = default;

    virtual std::uint64_t size() = 0;

    /// What lies beyond the end reads as zeros.
    virtual void read(std::uint64_t offset, std::span<std::byte> out) = 0;

    virtual void write(std::uint64_t offset, byte_span bytes) = 0;

    /// Makes the file at least that long, and sets room aside so that no write within that finds the disk full.
    virtual void reserve(std::uint64_t size_bytes) = 0;

    virtual void truncate(std::uint64_t size_bytes) = 0;

    /// After a failure, the writes before it must be made again: a later sync would pass over them.
    virtual void sync() = 0;

    /// All of the file, for as long as this lives. A store there is a write.
    virtual std::span<std::byte> map() = 0;
};

/// The spool's directory, as all decisions see it. Any thread may call it. Each call may throw `spool_error`.
class disk {
public:
    virtual ~disk() = default;

    virtual std::vector<std::string> list() = 0;

    /// Null if there is no such file.
    virtual std::unique_ptr<disk_file> open(const std::string& name) = 0;

    virtual std::unique_ptr<disk_file> open_or_create(const std::string& name) = 0;

    /// A file that is not there is no error.
    virtual void remove(const std::string& name) = 0;

    /// Has the names of the files survive the machine.
    virtual void sync() = 0;

    /// Of the whole file system.
    virtual std::uint64_t capacity_bytes() = 0;

    /// Changes when the machine starts again. Empty if that cannot be told.
    virtual std::string boot_id() = 0;

    /// For messages.
    virtual std::string path_of(std::string_view name) const = 0;
};

/// Blocks that cannot be read come as zeros.
inline void read_around_bad_blocks(disk_file& file, std::uint64_t offset, std::span<std::byte> out) {
    const auto try_to_read = [&](std::span<std::byte> part) {
        try {
            file.read(offset, part);
            return true;
        } catch (const spool_error& error) {
            if (!error.bad_block) throw;
            return false;
        }
    };
    if (try_to_read(out)) return;

    constexpr std::size_t block_bytes = 512;
    while (!out.empty()) {
        const std::span<std::byte> block =
            out.first(std::min<std::size_t>(out.size(), block_bytes - offset % block_bytes));
        if (!try_to_read(block)) std::ranges::fill(block, std::byte{});
        out = out.subspan(block.size());
        offset += block.size();
    }
}

/// Reserves `wanted_bytes`, or on a full disk the largest of its halves that fits, down to `least_bytes`.
inline std::uint64_t reserve_most(disk_file& empty, std::uint64_t wanted_bytes, std::uint64_t least_bytes) {
    for (std::uint64_t size = wanted_bytes;; size /= 2) {
        try {
            empty.reserve(size);
            return size;
        } catch (const spool_error& error) {
            empty.truncate(0);  // It may have got a part.
            if (error.why.error != errc::disk_full || size / 2 < least_bytes) throw;
        }
    }
}

}  // namespace kurier::detail
