#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <kurier/detail/spool/disk.hpp>

namespace kurier::detail {

[[noreturn]] inline void throw_disk_error(int number, std::string_view doing, const std::string& path) {
    const bool full = number == ENOSPC || number == EDQUOT || number == EFBIG;
    throw spool_error{
        because(full ? errc::disk_full : errc::disk_failed,
                "cannot " + std::string{doing} + ' ' + printable(path) + ": " + std::system_category().message(number)),
        doing == "read" && (number == EIO || number == EBADMSG)};
}

/// An open file or directory.
class descriptor {
public:
    descriptor(int opened, std::string name) noexcept : fd(opened), path(std::move(name)) {}
    descriptor(const descriptor&) = delete;
    descriptor& operator=(const descriptor&) = delete;
    ~descriptor() { ::close(fd); }

    /// Makes a system call, again if a signal has interrupted it.
    template <class Call>
    auto call(std::string_view doing, Call system_call) const {
        while (true) {
            const auto result = system_call();
            if (result >= 0) return result;
            if (errno != EINTR) throw_disk_error(errno, doing, path);
        }
    }

    const int fd;
    const std::string path;
};

class system_file final : public disk_file {
public:
    system_file(int opened, std::string path) noexcept : file_(opened, std::move(path)) {}

    ~system_file() override {
        if (!mapped_.empty()) ::munmap(mapped_.data(), mapped_.size());
    }

    std::uint64_t size() override {
        struct stat status {};
        file_.call("read", [&] { return ::fstat(file_.fd, &status); });
        return static_cast<std::uint64_t>(status.st_size);
    }

    void read(std::uint64_t offset, std::span<std::byte> out) override {
        while (!out.empty()) {
            const auto done = static_cast<std::size_t>(file_.call(
                "read", [&] { return ::pread(file_.fd, out.data(), out.size(), static_cast<off_t>(offset)); }));
            if (done == 0) break;
            out = out.subspan(done);
            offset += done;
        }
        std::fill(out.begin(), out.end(), std::byte{});
    }

    void write(std::uint64_t offset, byte_span bytes) override {
        while (!bytes.empty()) {
            const auto done = static_cast<std::size_t>(file_.call(
                "write", [&] { return ::pwrite(file_.fd, bytes.data(), bytes.size(), static_cast<off_t>(offset)); }));
            bytes = bytes.subspan(done);
            offset += done;
        }
    }

    void reserve(std::uint64_t size_bytes) override {
        file_.call("make room for", [&] {
            errno = ::posix_fallocate(file_.fd, 0, static_cast<off_t>(size_bytes));
            return -errno;
        });
    }

    void truncate(std::uint64_t size_bytes) override {
        file_.call("truncate", [&] { return ::ftruncate(file_.fd, static_cast<off_t>(size_bytes)); });
    }

    void sync() override {
        file_.call("sync", [&] { return ::fdatasync(file_.fd); });
    }

    std::span<std::byte> map() override {
        const auto length = static_cast<std::size_t>(size());
        void* const start = ::mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_SHARED, file_.fd, 0);
        if (start == MAP_FAILED) throw_disk_error(errno, "map", file_.path);  // NOLINT(*-no-int-to-ptr)
        return mapped_ = {static_cast<std::byte*>(start), length};
    }

private:
    descriptor file_;
    std::span<std::byte> mapped_;
};

/// A real directory, which it has locked.
class system_disk final : public disk {
public:
    explicit system_disk(const std::string& path) : directory_(open_directory(path), path) {
        if (::flock(directory_.fd, LOCK_EX | LOCK_NB) == 0) return;
        if (errno != EWOULDBLOCK) throw_disk_error(errno, "lock", path);
        throw spool_error{because(errc::spool_locked, printable(path) + " is in use")};
    }

    /// Another spool may have it from now on.
    void unlock() const noexcept { ::flock(directory_.fd, LOCK_UN); }

    // Not by its path, which means another once the program has changed its working directory.
    std::vector<std::string> list() override {
        const int own = directory_.call("list", [&] { return ::openat(directory_.fd, ".", O_RDONLY | O_CLOEXEC); });
        const auto close = [](DIR* opened) { ::closedir(opened); };
        const std::unique_ptr<DIR, decltype(close)> entries{::fdopendir(own)};
        if (!entries) {
            ::close(own);
            throw std::bad_alloc{};
        }
        std::vector<std::string> names;
        while (true) {
            errno = 0;
            const dirent* const next = ::readdir(entries.get());  // NOLINT(concurrency-mt-unsafe): it is ours alone.
            if (next == nullptr && errno != 0) throw_disk_error(errno, "list", directory_.path);
            if (next == nullptr) return names;
            names.emplace_back(static_cast<const char*>(next->d_name));
        }
    }

    std::unique_ptr<disk_file> open(const std::string& name) override { return open_with(name, 0); }
    std::unique_ptr<disk_file> open_or_create(const std::string& name) override { return open_with(name, O_CREAT); }

    void remove(const std::string& name) override {
        const std::string path = path_of(name);
        if (::unlinkat(directory_.fd, name.c_str(), 0) != 0 && errno != ENOENT) throw_disk_error(errno, "delete", path);
    }

    void sync() override {
        directory_.call("sync", [&] { return ::fsync(directory_.fd); });
    }

    std::uint64_t capacity_bytes() override {
        struct statvfs status {};
        directory_.call("measure", [&] { return ::fstatvfs(directory_.fd, &status); });
        return status.f_blocks > 0 ? std::uint64_t{status.f_blocks} * status.f_frsize : UINT64_MAX;
    }

    std::string boot_id() override {
        std::string id;
        std::ifstream{"/proc/sys/kernel/random/boot_id"} >> id;
        return id;
    }

    std::string path_of(std::string_view name) const override { return directory_.path + '/' + std::string{name}; }

private:
    static int open_directory(const std::string& path) {
        make_directory(path, S_IRWXU);
        const int opened = ::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (opened < 0) throw_disk_error(errno, "open", path);
        return opened;
    }

    // A directory survives the machine only once its parent is synced.
    static void make_directory(std::filesystem::path path, mode_t mode) {
        if (!path.has_filename()) path = path.parent_path();
        if (::access(path.c_str(), F_OK) == 0) return;
        const std::filesystem::path parent = path.has_parent_path() ? path.parent_path() : ".";
        if (parent != path) make_directory(parent, S_IRWXU | S_IRWXG | S_IRWXO);
        if (::mkdir(path.c_str(), mode) != 0 && errno != EEXIST) throw_disk_error(errno, "create", path);
        const descriptor above{::open(parent.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), parent};
        if (above.fd >= 0) above.call("sync", [&] { return ::fsync(above.fd); });
    }

    std::unique_ptr<disk_file> open_with(const std::string& name, int flags) const {
        std::string path = path_of(name);
        const int opened =
            ::openat(directory_.fd, name.c_str(), flags | O_RDWR | O_CLOEXEC | O_NOFOLLOW, S_IRUSR | S_IWUSR);
        if (opened < 0 && errno == ENOENT && flags == 0) return nullptr;
        if (opened < 0) throw_disk_error(errno, "open", path);
        try {
            return std::make_unique<system_file>(opened, std::move(path));
        } catch (...) {
            ::close(opened);
            throw;
        }
    }

    descriptor directory_;
};

}  // namespace kurier::detail
