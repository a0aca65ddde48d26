// A spool that obeys the lines of its input, for spool_test.py. It appends numbered records, each with the next number
// as its checkpoint, and goes on from there after a restart.
//
//     spool_driver DIRECTORY MAX_BYTES [SETTING=VALUE...]

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <kurier/runtime.hpp>
#include <kurier/spool.hpp>

#include "lines.hpp"

namespace {

using driver::answer;
using driver::next;

class numbered_spool {
public:
    numbered_spool(const kurier::config& settings, const std::string& directory, std::uint64_t max_bytes)
        : spool_(settings, {.directory = directory,
                            .max_bytes = max_bytes,
                            .on_refused = [this](auto error, const auto& about) { note_refusal(error, about); }}) {}

    void obey(std::istream& words) {
        const auto command = next<std::string>(words);
        if (command == "append") {
            append_many(words);
        } else if (command == "flood") {
            flood(next<std::string>(words));
        } else if (command == "flush") {
            tell(spool_.flush(std::chrono::milliseconds{next<int>(words)}));
        } else if (command == "stats") {
            tell_stats();
        } else if (command == "refused") {
            const std::lock_guard lock{mutex_};
            answer(refused_);
        } else {
            throw std::invalid_argument{"there is no command " + command};
        }
    }

private:
    // Each third has no key.
    kurier::error_code append(const std::string& topic, std::size_t size_bytes, std::chrono::hours age = {}) {
        std::string value = std::to_string(number_);
        value.resize(size_bytes, '.');
        const std::string key = "key-" + std::to_string(number_ % 50);
        kurier::record record{.topic = topic, .value = value};
        if (number_ % 3 != 0) record.key = key;
        if (age.count() > 0)
            record.timestamp = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now() - age);

        const kurier::error_code refusal = spool_.append(record, std::to_string(number_ + 1));
        if (!refusal) ++number_;
        return refusal;
    }

    void append_many(std::istream& words) {
        const auto topic = next<std::string>(words);
        const auto end = number_ + next<std::uint64_t>(words);
        const auto size_bytes = next<std::size_t>(words);
        const std::chrono::hours age{next<int>(words)};
        kurier::error_code refusal;
        while (number_ < end && !refusal) refusal = append(topic, size_bytes, age);
        tell(refusal);
    }

    // Until the process is killed, at a pace that leaves the brokers time to restart.
    [[noreturn]] void flood(const std::string& topic) {
        while (true) {
            kurier::error_code refusal;
            for (int count = 0; count < 20 && !refusal; ++count) refusal = append(topic, 20 + number_ % 100);
            if (refusal && refusal != kurier::errc::spool_full) throw std::runtime_error{refusal.message()};
            tell_stats();
            std::this_thread::sleep_for(std::chrono::milliseconds{4});
        }
    }

    void tell(kurier::error_code error) const { answer(driver::words_for(error), error ? spool_.last_cause() : ""); }

    void tell_stats() const {
        const kurier::spool_stats stats = spool_.stats();
        answer(number_, stats.waiting_records, stats.producer.traffic.records, stats.producer.traffic.retries,
               stats.repeated_records, stats.possible_duplicates, stats.lost_records, stats.refused_records);
    }

    void note_refusal(kurier::error_code error, const kurier::delivery& about) {
        const std::lock_guard lock{mutex_};
        refused_ += about.failed_record().value().value.value() + '=' + error.message() + ' ';
    }

    std::mutex mutex_;
    std::string refused_;
    kurier::basic_spool<kurier::runtime_policies> spool_;
    std::uint64_t number_ = std::stoull(spool_.checkpoint().value_or("0"));
};

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    kurier::config settings;
    for (std::size_t at = 2; at < arguments.size(); ++at) {
        const std::size_t equals = arguments[at].find('=');
        settings.set(arguments[at].substr(0, equals), arguments[at].substr(equals + 1));
    }
    numbered_spool spool{settings, arguments.at(0), std::stoull(arguments.at(1))};
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words{line};
        spool.obey(words);
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
