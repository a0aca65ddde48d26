#pragma once

// Finds a log file again after it was rotated.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <tuple>
#include <utility>
#include <vector>

#include "bookmark.hpp"

namespace console {

/// An open regular file.
class log_file {
public:
    /// Null if there is no such file.
    static std::unique_ptr<log_file> open(const std::filesystem::path& path) {
        const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (descriptor < 0 && errno == ENOENT) return nullptr;
        if (descriptor < 0) throw std::system_error{errno, std::generic_category(), path.string()};
        auto file = std::make_unique<log_file>(descriptor, path.string());
        if (!S_ISREG(file->status().st_mode)) throw std::runtime_error{file->name() + " is not a regular file"};
        return file;
    }

    log_file(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
    log_file(const log_file&) = delete;
    log_file& operator=(const log_file&) = delete;
    ~log_file() { ::close(descriptor_); }

    const std::string& name() const { return name_; }
    std::uint64_t inode() const { return status().st_ino; }
    std::uint64_t size() const { return static_cast<std::uint64_t>(status().st_size); }
    bool deleted() const { return status().st_nlink == 0; }

    struct stat status() const {
        struct stat found {};
        if (::fstat(descriptor_, &found) != 0) throw std::system_error{errno, std::generic_category(), name_};
        return found;
    }

    /// Fewer bytes where the file ends.
    std::string read(std::uint64_t offset, std::size_t most_bytes) const {
        std::string bytes(most_bytes, '\0');
        const ssize_t count = ::pread(descriptor_, bytes.data(), most_bytes, static_cast<off_t>(offset));
        if (count < 0) throw std::system_error{errno, std::generic_category(), name_};
        bytes.resize(static_cast<std::size_t>(count));
        return bytes;
    }

    /// Whether this has the bytes that were read up to the mark.
    bool holds(const bookmark& mark) const {
        const std::string tail = read(mark.offset - mark.tail_size(), mark.tail_size());
        return tail.size() == mark.tail_size() && hash_of(tail) == mark.tail_hash &&
               hash_of(read(0, mark.head_size())) == mark.head_hash;
    }

    /// If a power cut took bytes from the file that the spool has kept, the file would count as another one.
    void sync_up_to(std::uint64_t end) {
        if (end <= synced_bytes_) return;
        synced_bytes_ = size();
        ::fdatasync(descriptor_);  // Not every file system can.
    }

private:
    const int descriptor_;
    const std::string name_;
    std::uint64_t synced_bytes_ = 0;
};

struct neighbour {
    std::filesystem::path path;
    struct stat status;
    bool named_alike;
    bool numbered;
};

/// As app.log.1, app.log-20300131.gz, app.1.log and app-2030-01-31.log are for app.log. Not so app-2.log.
inline bool is_numbered(std::string_view name, const std::filesystem::path& original) {
    const auto digits_after = [name](const std::string& prefix) -> std::size_t {
        if (!name.starts_with(prefix)) return 0;
        return std::min(name.find_first_not_of("0123456789", prefix.size()), name.size()) - prefix.size();
    };
    const std::string whole = original.filename().string();
    const std::string stem = original.stem().string();
    return digits_after(whole + '.') > 0 || digits_after(whole + '-') > 0 || digits_after(stem + '.') > 0 ||
           digits_after(stem + '-') >= 4;
}

/// The other regular files in a file's folder.
inline std::vector<neighbour> neighbours_of(const std::filesystem::path& path) {
    std::error_code unreadable;
    const std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path), unreadable);
    std::vector<neighbour> found;
    for (const auto& entry : std::filesystem::directory_iterator{real.parent_path(), unreadable}) {
        const std::string name = entry.path().filename().string();
        neighbour each{entry.path(), {}, name.starts_with(real.stem().string()), is_numbered(name, real)};
        if (each.path != real && ::stat(each.path.c_str(), &each.status) == 0 && S_ISREG(each.status.st_mode))
            found.push_back(std::move(each));
    }
    return found;
}

/// The file that the mark is in, or null. An inode alone proves nothing, as it is reused, and survives truncation.
inline std::unique_ptr<log_file> find_marked(const std::filesystem::path& path, const bookmark& mark) {
    const auto if_marked = [&](const std::filesystem::path& candidate) {
        std::unique_ptr<log_file> file = log_file::open(candidate);
        return file && file->holds(mark) ? std::move(file) : nullptr;
    };
    std::unique_ptr<log_file> named = if_marked(path);
    if (named && named->inode() == mark.inode) return named;

    std::unique_ptr<log_file> copy;
    for (const neighbour& each : neighbours_of(path)) {
        const bool renamed = each.status.st_ino == mark.inode;
        const bool worth_a_look = (renamed || each.named_alike) && ::access(each.path.c_str(), R_OK) == 0;
        std::unique_ptr<log_file> file = worth_a_look ? if_marked(each.path) : nullptr;
        if (file && renamed) return file;
        if (file && (!copy || file->size() > copy->size())) copy = std::move(file);
    }
    return named ? std::move(named) : std::move(copy);
}

/// Those that seem to have had the name after `old`, and to have been rotated too.
inline std::vector<std::string> rotated_after(const log_file& old, const std::filesystem::path& path) {
    const auto changed = [](const struct stat& of) { return std::tuple{of.st_mtim.tv_sec, of.st_mtim.tv_nsec}; };
    const struct stat last = old.status();
    std::vector<std::string> names;
    for (const neighbour& each : neighbours_of(path)) {
        const bool later = each.status.st_ino != last.st_ino && changed(each.status) > changed(last);
        if (each.numbered && later && each.status.st_size > 0) names.push_back(each.path.string());
    }
    return names;
}

}  // namespace console
