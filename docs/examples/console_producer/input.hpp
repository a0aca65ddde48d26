#pragma once

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

namespace console {

/// Cuts a file, or standard input for "-", at a delimiter, and keeps every other byte. Without one it is all one piece.
class input {
public:
    input(const std::string& path, std::string delimiter, std::size_t longest_bytes)
        : name_(path == "-" ? "standard input" : path),
          delimiter_(std::move(delimiter)),
          longest_bytes_(longest_bytes),
          file_(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
        if (file_ < 0) throw std::system_error{errno, std::generic_category(), name_};
    }

    input(const input&) = delete;
    input& operator=(const input&) = delete;
    ~input() { ::close(file_); }

    /// The next piece, valid until the next call. After an interrupt it gives only the whole pieces already read.
    std::optional<std::string_view> next(const std::atomic<int>& interrupts) {
        std::size_t end = find_end(start_);
        while (end == std::string::npos && !ended_) {
            if (interrupts > 0) return std::nullopt;
            buffer_.erase(0, std::exchange(start_, 0));
            const std::size_t searched = buffer_.size() - std::min(buffer_.size(), delimiter_.size());
            if (searched > longest_bytes_) fail("a record is longer than buffer.memory");
            read_some();
            end = find_end(searched);
        }
        if (start_ == buffer_.size()) return std::nullopt;

        end = std::min(end, buffer_.size());
        const std::string_view piece = std::string_view{buffer_}.substr(start_, end - start_);
        start_ = std::min(end + delimiter_.size(), buffer_.size());
        return piece;
    }

    const std::string& name() const { return name_; }

private:
    std::size_t find_end(std::size_t from) const {
        return delimiter_.empty() ? std::string::npos : buffer_.find(delimiter_, from);
    }

    // It waits only briefly, since a signal may go to another thread.
    void read_some() {
        constexpr std::size_t chunk_bytes = 65536;
        pollfd readable{file_, POLLIN, 0};
        if (::poll(&readable, 1, 100) <= 0) return;
        const std::size_t held = buffer_.size();
        buffer_.resize(held + chunk_bytes);
        const ssize_t size = ::read(file_, buffer_.data() + held, chunk_bytes);
        if (size < 0 && errno != EINTR && errno != EAGAIN) fail(std::generic_category().message(errno));
        buffer_.resize(held + static_cast<std::size_t>(std::max<ssize_t>(size, 0)));
        ended_ = size == 0;
    }

    [[noreturn]] void fail(const std::string& why) const { throw std::runtime_error{name_ + ": " + why}; }

    const std::string name_;
    const std::string delimiter_;
    const std::size_t longest_bytes_;
    const int file_;
    std::string buffer_;
    std::size_t start_ = 0;
    bool ended_ = false;
};

}  // namespace console
