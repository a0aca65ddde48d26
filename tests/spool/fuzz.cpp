// Damages the spool in released/1 as an input says, and reads it. Some edits mend the checksums, so that they reach
// the parsers behind those. Run it from the project's root.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "spool/read_all.hpp"

namespace {

using namespace kurier::detail;

spool_files::files released() {
    spool_files::files all;
    for (const auto& each : std::filesystem::directory_iterator{"tests/spool/released/1"}) {
        std::ifstream in{each.path(), std::ios::binary};
        all[each.path().filename()] = std::string{std::istreambuf_iterator<char>{in}, {}};
    }
    return all;
}

std::byte* bytes_of(std::string& file, std::size_t offset) { return reinterpret_cast<std::byte*>(&file[offset]); }

void seal_state(std::string& file) {
    constexpr std::size_t checked_from = file_header_bytes + 4;
    if (file.size() < checked_from + 12) return;
    const byte_span checked = as_bytes(file).subspan(checked_from);
    const std::size_t size = std::min<std::size_t>(load_big<std::uint32_t>(checked.data()), checked.size() - 12);
    store_big(bytes_of(file, checked_from), static_cast<std::uint32_t>(size));
    store_big(bytes_of(file, checked_from + 4), std::uint64_t{1000});
    store_big(bytes_of(file, file_header_bytes), crc32c(checked.first(12 + size)));
}

void seal_entries(std::string& file, std::uint64_t base) {
    for (std::size_t offset = 0; offset + entry_header_bytes < file.size();) {
        const auto size = load_big<std::uint32_t>(bytes_of(file, offset + 4));
        if (size <= entry_header_bytes || size > file.size() - offset) {
            ++offset;
            continue;
        }
        store_big(bytes_of(file, offset + 8), entry_tag(base + offset, size));
        store_big(bytes_of(file, offset), crc32c(as_bytes(file).subspan(offset + 4, size - 4)));
        offset += size;
    }
}

// Returns whether it has forged something.
bool edit(spool_files::files& all, byte_reader& in) {
    const auto choice = in.big<std::uint8_t>();
    const auto file = std::next(all.begin(), static_cast<std::ptrdiff_t>(in.big<std::uint8_t>() % all.size()));
    auto& [name, bytes] = *file;
    const std::size_t offset = in.big<std::uint16_t>() % (std::min(bytes.find_last_not_of('\0') + 1, bytes.size()) + 1);
    const std::string_view given = as_text(in.take(choice >> 3));
    switch (choice & 3) {
        case 0: bytes.replace(offset, given.size(), given); break;
        case 1: bytes.insert(offset, given); break;
        case 2: bytes.resize(offset); break;
        default: all.erase(file); return false;
    }
    if ((choice & 4) == 0) return false;
    if (name.starts_with("state")) seal_state(bytes);
    if (const auto segment = segment_name::parse(name)) seal_entries(bytes, segment->base);
    return true;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const spool_files::files clean = released();
    spool_files::files damaged = clean;
    bool forged = false;
    for (byte_reader in{std::as_bytes(std::span{data, size})}; !in.rest().empty() && !damaged.empty();)
        forged = edit(damaged, in) || forged;
    try {
        const spool_files::contents found = spool_files::read_all(damaged);
        const auto is_a_value = [](const std::string& value) {
            return value == "refused" ||
                   (value.size() <= 3 && value.find_first_not_of("0123456789") == std::string::npos);
        };
        if (!forged && !std::ranges::all_of(found.values, is_a_value)) std::abort();
    } catch (const spool_error&) {
        if (!forged) throw;
    }
    return 0;
}
