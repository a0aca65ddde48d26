#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <utility>

namespace kurier::detail {

/// Tells whether this process is a fork of the one that made the object. Linux wipes a marked page in the child, so
/// asking costs one load and needs no global handler. Elsewhere it costs a `getpid`.
class fork_detector {
public:
    fork_detector() noexcept {
#ifdef MADV_WIPEONFORK
        void* const page = ::mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page == MAP_FAILED) return;  // NOLINT(*-no-int-to-ptr)
        if (::madvise(page, 1, MADV_WIPEONFORK) == 0) {
            *(mark_ = static_cast<char*>(page)) = 1;
        } else {
            ::munmap(page, 1);
        }
#endif
    }

    fork_detector(fork_detector&& other) noexcept : mark_(std::exchange(other.mark_, nullptr)), maker_(other.maker_) {}
    fork_detector& operator=(fork_detector&&) = delete;

    ~fork_detector() {
        if (mark_ != nullptr) ::munmap(mark_, 1);
    }

    bool in_child() const noexcept { return mark_ != nullptr ? *mark_ == 0 : ::getpid() != maker_; }

private:
    char* mark_ = nullptr;
    pid_t maker_ = ::getpid();
};

/// Lets go of an object without destroying it. In a forked child its threads are gone, its locks may be held for
/// ever, and its sockets are the parent's.
template <class T>
void leak(T& owner) noexcept {
    union keeper {
        explicit keeper(T&& given) noexcept : kept(std::move(given)) {}
        ~keeper() {}  // NOLINT(*-use-equals-default): a defaulted one would be deleted.
        T kept;
    } const never_destroyed{std::move(owner)};
}

}  // namespace kurier::detail
