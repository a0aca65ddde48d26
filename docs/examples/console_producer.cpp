// Sends lines to Kafka, with the flags of kcat's producer. `console_producer -h` lists them.

#include <chrono>
#include <iostream>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <utility>

#include <kurier/full.hpp>
#include <kurier/metrics.hpp>
#include <kurier/version.hpp>

#include "console_producer/input.hpp"
#include "console_producer/lines.hpp"
#include "console_producer/options.hpp"
#include "console_producer/shipper.hpp"
#include "console_producer/tally.hpp"
#include "console_producer/terminal.hpp"

namespace {

using producer_type = kurier::basic_producer<kurier::full_policies>;
using console::fresh_line;
using console::interrupts;
using console::say;

// Runs beside the main thread, which may be waiting in any call of the producer.
void watch(const std::stop_token& stop, producer_type& producer, const console::tally& outcomes, bool show_progress) {
    bool told = false;
    while (console::next_tick(stop)) {
        if (interrupts > 1) {
            if (const kurier::error_code error = producer.close(std::chrono::seconds{0}))
                say("Gave up: " + error.message());
            return;
        }
        if (interrupts > 0 && !std::exchange(told, true)) say("Finishing what was read. Ctrl-C again gives up.");
        if (show_progress) std::cerr << std::string{fresh_line()} + outcomes.progress();
    }
}

void require(kurier::error_code error, const std::string& step, const producer_type& producer) {
    if (!error) return;
    const std::string cause = producer.last_cause();
    throw std::runtime_error{"cannot " + step + ": " + error.message() + (cause.empty() ? "" : "; " + cause)};
}

// A record that is too large fails alone. Any other refusal would meet the next record too, at least for a while.
void send(producer_type& producer, const kurier::record& record, bool persists, console::tally& outcomes) {
    const auto on_outcome = [&outcomes](kurier::error_code error, const kurier::delivery& outcome) {
        outcomes.count_outcome(error, outcome);
    };
    outcomes.count_read();
    const kurier::error_code refusal = producer.send(record, on_outcome);
    if (!refusal) return;
    outcomes.count_failure(refusal, {});
    const bool goes_on =
        refusal == kurier::errc::record_too_large || (persists && refusal == kurier::errc::buffer_full);
    if (!goes_on) require(refusal, "send the rest", producer);
}

void send_files(producer_type& producer, const console::options& options, console::tally& outcomes) {
    const console::record_maker records{options};
    for (const std::string& path : options.files) {
        const std::string delimiter = options.delimiter_for(path);
        console::input lines{path, delimiter, options.config.buffer_memory_bytes};
        bool unchecked = delimiter != options.delimiter;
        while (const auto line = lines.next(interrupts)) {
            if (std::exchange(unchecked, false)) console::check_first_line(*line, lines.name(), options.quiet);
            if (line->empty()) continue;
            send(producer, records.from(*line), options.persists, outcomes);
            if (options.tee) console::tee(*line, delimiter);
            if (outcomes.read() == options.most_records) return;
        }
    }
}

void produce(producer_type& producer, const console::options& options, console::tally& outcomes) {
    const bool transactional = !options.config.transactional_id.empty();
    if (transactional) {
        require(producer.init_transactions(), "start transactions", producer);
        require(producer.begin_transaction(), "begin the transaction", producer);
    }
    send_files(producer, options, outcomes);
    if (!transactional) return;
    if (interrupts > 0 || outcomes.any_failed()) throw std::runtime_error{"the transaction is aborted"};
    require(producer.commit_transaction(), "commit the transaction", producer);
}

void print_metrics(const producer_type& producer, std::string_view format) {
    const kurier::producer_stats stats = producer.stats();
    if (format == "prometheus") std::cout << kurier::to_prometheus(stats);
    if (format == "json") std::cout << kurier::to_json(stats) << '\n';
}

// A wrong address, password or topic shows now, before any input is taken.
void find_topic(producer_type& producer, const console::options& options) {
    kurier::error_code error;
    const std::size_t partitions = producer.partitions_for(options.topic, options.patience, error).size();
    if (options.persists && error == kurier::errc::timed_out) return;
    require(error, "find the topic " + options.topic, producer);
    if (options.config.log.level <= kurier::log_level::info) {
        say("info: " + options.topic + " has " + std::to_string(partitions) + " partitions");
    }
}

bool run(console::options options) {
    console::tally outcomes;
    options.config.on_error = [&](kurier::error_code error, const kurier::delivery& about) {
        say((error.message() + "; ").append(about.cause()));
        outcomes.note_trouble();
    };
    producer_type producer{options.config};

    find_topic(producer, options);
    console::count_interrupts();
    {
        const std::jthread watcher{watch, std::ref(producer), std::cref(outcomes), console::shows_progress(options)};
        try {
            produce(producer, options, outcomes);
        } catch (const std::runtime_error& problem) {
            say(problem.what());
            outcomes.note_trouble();
        }
        if (producer.close()) outcomes.note_trouble();
    }

    std::cerr << fresh_line() << outcomes.failures();
    if (!options.quiet) say(outcomes.progress());
    print_metrics(producer, options.metrics_format);
    return !outcomes.any_trouble();
}

}  // namespace

int main(int argc, char** argv) try {
    console::options options = console::parse_options(argc, argv);
    if (options.help) std::cout << console::usage;
    if (options.dump) std::cout << options.config;
    if (options.version) std::cout << "console_producer of kurier " << kurier::version << '\n';
    if (options.help || options.dump || options.version) return 0;
    options.config.log.write = [](kurier::log_level level, std::string_view line) {
        say(std::string{to_string(level)}.append(": ").append(line));
    };
    if (options.spools) return console::shipper{options}.run();
    return run(options) ? 0 : 1;
} catch (const std::invalid_argument& mistake) {
    std::cerr << mistake.what() << '\n';
    return 2;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
