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
        if (error) return count_failure(error, outcome.cause());
        ++delivered_;
    }

    void count_failure(kurier::error_code error, std::string_view cause) {
        const std::lock_guard lock{mutex_};
        failure& kind = failures_[error];
        if (kind.records++ == 0 && cause != error.message()) kind.first_cause = cause;
        ++failed_;
    }

    std::uint64_t read() const { return read_; }

    bool any_failed() const { return failed_ > 0; }

    std::string progress() const {
        return std::to_string(read_) + " read, " + std::to_string(delivered_) + " delivered, " +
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
    mutable std::mutex mutex_;
    std::map<kurier::error_code, failure> failures_;
};

}  // namespace console
