#pragma once

// How the ring and the state files begin, in this version of the format and in all to come.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include <kurier/detail/spool/disk.hpp>
#include <kurier/detail/wire/crc32c.hpp>

namespace kurier::detail {

inline constexpr std::uint32_t spool_version = 1;
inline constexpr std::string_view spool_magic = "KURIERSP";
inline constexpr std::size_t file_header_bytes = 16;

inline std::array<std::byte, file_header_bytes> file_header(std::uint32_t version = spool_version) noexcept {
    std::array<std::byte, file_header_bytes> header{};
    std::byte* const at = store_big(std::ranges::copy(as_bytes(spool_magic), header.data()).out, version);
    store_big(at, crc32c(std::span{header}.first(12)));
    return header;
}

/// Throws `errc::spool_too_new` if a later release has written the file. A damaged header says nothing.
inline void refuse_newer(disk& files, const std::string& name) {
    std::array<std::byte, file_header_bytes> header{};
    if (const auto file = files.open(name)) file->read(0, header);
    const auto version = load_big<std::uint32_t>(&header[spool_magic.size()]);
    if (version <= spool_version || header != file_header(version)) return;
    throw spool_error{because(errc::spool_too_new,
                              printable(files.path_of(name)) + " has version " + std::to_string(version) +
                                  " of the format, and this release reads up to " + std::to_string(spool_version))};
}

}  // namespace kurier::detail
