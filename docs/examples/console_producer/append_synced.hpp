#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <filesystem>
#include <stdexcept>
#include <string_view>

namespace console {

/// Adds text to a private file, so that it survives a power cut.
inline void append_synced(const std::filesystem::path& path, std::string_view text) {
    const bool is_new = !std::filesystem::exists(path);
    const int file = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_DSYNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool done = file >= 0 && ::write(file, text.data(), text.size()) == std::ssize(text);
    if (file >= 0) ::close(file);
    if (done && is_new) {
        const int folder = ::open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        done = folder >= 0 && ::fsync(folder) == 0;
        if (folder >= 0) ::close(folder);
    }
    if (!done) throw std::runtime_error{"cannot write to " + path.string()};
}

}  // namespace console
