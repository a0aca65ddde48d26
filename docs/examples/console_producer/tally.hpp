#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include <kurier/delivery.hpp>
#include <kurier/error.hpp>

namespace console {

/// Counts outcomes. Callbacks come from the producer's thread, so what they touch is atomic or locked.
class tally {
public:
    void count_read() { ++read_; }

    void count_outcome(kurier::error_code error, const kurier::delivery& outcome) {
        if (error) {
            count_failure(error, outcome.cause());
        } else {
            ++delivered_;
        }
    }

    /// Returns whether it is the first of its kind.
    bool count_failure(kurier::error_code error, std::string_view cause) {
        const std::lock_guard lock{mutex_};
        failure& kind = failures_[error];
        if (kind.records++ == 0 && cause != error.message()) kind.first_cause = cause;
        ++failed_;
        return kind.records == 1;
    }

    /// For what went wrong, but not with any one record.
    void note_trouble() { troubled_ = true; }

    std::uint64_t read() const { return read_; }

    bool any_failed() const { return failed_ > 0; }

    bool any_trouble() const { return troubled_ || any_failed(); }

    std::string progress() const { return progress(delivered_); }

    std::string progress(std::uint64_t delivered) const {
        return std::to_string(read_) + " read, " + std::to_string(delivered) + " delivered, " +
               std::to_string(failed_) + " failed";
    }

    /// A line for each kind of error.
    std::string failures() const {
        const std::lock_guard lock{mutex_};
        std::string text;
        for (const auto& [error, kind] : failures_) {
            text += std::to_string(kind.records) + " failed: " + error.message() +
                    (kind.first_cause.empty() ? "" : "; " + kind.first_cause) + '\n';
        }
        return text;
    }

private:
    struct failure {
        std::uint64_t records = 0;
        std::string first_cause;
    };

    std::atomic<std::uint64_t> read_ = 0;
    std::atomic<std::uint64_t> delivered_ = 0;
    std::atomic<std::uint64_t> failed_ = 0;
    std::atomic<bool> troubled_ = false;
    mutable std::mutex mutex_;
    std::map<kurier::error_code, failure> failures_;
};

}  // namespace console
