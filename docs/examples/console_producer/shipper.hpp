#pragma once

#include <boost/system/system_error.hpp>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include <kurier/full.hpp>
#include <kurier/metrics.hpp>
#include <kurier/spool.hpp>

#include "append_synced.hpp"
#include "growing_file.hpp"
#include "input.hpp"
#include "lines.hpp"
#include "options.hpp"
#include "tally.hpp"
#include "terminal.hpp"

namespace console {

/// Sends the input through a spool. Each line of a file is stored with the place after it, so that the next run goes
/// on exactly there.
class shipper {
public:
    explicit shipper(const options& chosen) : options_(chosen), records_(chosen), spool_(open_spool()) {}

    /// Returns the exit status.
    int run() {
        count_interrupts();
        {
            const std::jthread watcher{[this](const std::stop_token& stop) { show_progress(stop); }};
            try {
                options_.can_resume() ? ship_file() : ship_stream();
            } catch (const std::runtime_error& problem) {
                report(problem.what());
            }
            wait_for_kafka();
        }
        if (const kurier::error_code error = spool_.close()) report("cannot close the spool: " + explain(error));

        const kurier::spool_stats stats = spool_.stats();
        std::cerr << fresh_line() << outcomes_.failures();
        if (!options_.quiet) say(progress(stats));
        if (options_.metrics_format == "prometheus") std::cout << kurier::to_prometheus(stats);
        if (options_.metrics_format == "json") std::cout << kurier::to_json(stats) << '\n';
        if (outcomes_.any_trouble()) return 1;
        return stats.waiting_records > 0 ? 3 : 0;
    }

private:
    using spool_type = kurier::basic_spool<kurier::full_policies>;
    using clock = std::chrono::steady_clock;

    spool_type open_spool() try {
        kurier::config config = options_.config;
        config.on_error = [this](kurier::error_code error, const kurier::delivery& about) {
            report((error.message() + "; ").append(about.cause()));
        };
        kurier::spool_options spooling = options_.spool;
        spooling.on_refused = [this](kurier::error_code error, const kurier::delivery& about) { keep(error, about); };
        return spool_type{config, spooling};
    } catch (const boost::system::system_error& problem) {
        const std::string words = problem.what();  // Boost ends it with the code's number.
        throw std::runtime_error{"cannot open the spool: " + words.substr(0, words.rfind(" ["))};
    }

    void ship_file() {
        const std::string& path = options_.files.front();
        const std::string delimiter = options_.delimiter_for(path);
        growing_file file{options_, spool_.checkpoint(), outcomes_};
        while (const auto line = file.next()) {
            if (file.gave_first_line() && options_.delimiter.empty()) check_first_line(*line, path, options_.quiet);
            if (line->empty()) continue;
            const kurier::error_code refusal = append(*line, file.mark().bytes(), 1);
            if (lacks_room(refusal)) return;  // The next run reads it again.
            if (refusal == kurier::errc::record_too_large) say(file.place() + ": not sent: " + explain(refusal));
            if (!count(*line, delimiter, refusal)) return;
        }
    }

    void ship_stream() {
        const std::string& path = options_.files.front();
        const std::string delimiter = options_.delimiter_for(path);
        input lines{path, delimiter, options_.config.buffer_memory_bytes};
        bool first = true;
        while (const auto line = lines.next(interrupts)) {
            if (std::exchange(first, false)) {
                if (!options_.quiet) say("Spooling " + lines.name() + ", which a later run cannot resume");
                if (delimiter != options_.delimiter) check_first_line(*line, lines.name(), options_.quiet);
            }
            if (line->empty()) continue;
            if (!count(*line, delimiter, append(*line, std::nullopt, 2))) return;
        }
    }

    static bool lacks_room(kurier::error_code error) {
        using enum kurier::errc;
        return error == spool_full || error == disk_full || error == buffer_full;
    }

    // Waits for room, until there have been so many interrupts.
    kurier::error_code append(std::string_view line, kurier::bytes_view checkpoint, int enough_interrupts) {
        const kurier::record record = records_.from(line);
        while (true) {
            const kurier::error_code refusal = spool_.try_append(record, checkpoint);
            if (!lacks_room(refusal) || interrupts >= enough_interrupts) return refusal;
            if (refusal != kurier::errc::buffer_full && clock::now() >= tell_of_room_at_) {
                say("Waiting for room: " + explain(refusal));
                tell_of_room_at_ = clock::now() + std::chrono::minutes{1};
            }
            std::this_thread::sleep_for(std::chrono::milliseconds{5});
        }
    }

    // Returns whether to go on. A record that is too large fails alone.
    bool count(std::string_view line, std::string_view delimiter, kurier::error_code refusal) {
        outcomes_.count_read();
        if (refusal) outcomes_.count_failure(refusal, {});
        if (refusal && refusal != kurier::errc::record_too_large)
            throw std::runtime_error{"cannot spool the rest: " + explain(refusal)};
        if (options_.tee) tee(line, delimiter);
        return outcomes_.read() != options_.most_records;
    }

    // Left in the spool, refused records would fill it for good. If this throws, they do stay there.
    void keep(kurier::error_code error, const kurier::delivery& about) {
        const std::filesystem::path path = std::filesystem::path{options_.spool.directory} / "refused";
        if (outcomes_.count_failure(error, about.cause()))
            say("Refused lines go to " + path.string() + ": " + std::string{about.cause()});
        const kurier::owned_record record = about.failed_record().value();
        const std::string key =
            record.key && !options_.key_delimiter.empty() ? *record.key + options_.key_delimiter : "";
        append_synced(path, key + record.value.value_or("") + (options_.delimiter.empty() ? "\n" : options_.delimiter));
    }

    // What is left is safe, so this waits only while the backlog shrinks.
    void wait_for_kafka() {
        std::uint64_t least = UINT64_MAX;
        clock::time_point give_up_at{};
        bool told = false;
        while (spool_.flush(std::chrono::milliseconds{100}) == kurier::errc::timed_out) {
            const std::string cause = spool_.last_cause();
            const std::uint64_t waiting = spool_.stats().waiting_records;
            if (interrupts > 0 && !std::exchange(told, true)) say("Finishing what was read. Ctrl-C again leaves it.");
            if (waiting < least && (!told || least == UINT64_MAX)) give_up_at = clock::now() + options_.patience;
            least = waiting;
            if (interrupts > 1 || (clock::now() >= give_up_at && (told || !options_.persists))) {
                say("The rest stays in " + options_.spool.directory + " for the next run" +
                    (cause.empty() ? "" : "; " + cause));
                return;
            }
        }
    }

    void show_progress(const std::stop_token& stop) const {
        while (shows_progress(options_) && next_tick(stop))
            std::cerr << std::string{fresh_line()} + progress(spool_.stats());
    }

    std::string progress(const kurier::spool_stats& stats) const {
        return outcomes_.progress(stats.producer.traffic.records) + ", " + std::to_string(stats.waiting_records) +
               " in the spool";
    }

    std::string explain(kurier::error_code error) const {
        const std::string cause = spool_.last_cause();
        return error.message() + (cause.empty() || cause == error.message() ? "" : "; " + cause);
    }

    void report(std::string_view problem) {
        say(problem);
        outcomes_.note_trouble();
    }

    const options& options_;
    const record_maker records_;
    tally outcomes_;
    clock::time_point tell_of_room_at_{};
    spool_type spool_;  // Last, since its handlers use the rest.
};

}  // namespace console
