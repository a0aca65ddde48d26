// Sends lines to Kafka, with the flags of kcat's producer. `console_producer -h` lists them.

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <iostream>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <kurier/metrics.hpp>
#include <kurier/runtime.hpp>

#include "console_producer/input.hpp"
#include "console_producer/options.hpp"
#include "console_producer/tally.hpp"

namespace {

using producer_type = kurier::basic_producer<kurier::runtime_policies>;

std::atomic<int> interrupts = 0;

void count_interrupts() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { ++interrupts; };
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

// Back to the start of the progress line, and erase it.
std::string_view fresh_line() { return isatty(STDERR_FILENO) != 0 ? "\r\x1b[K" : ""; }

void say(std::string_view line) { std::cerr << std::string{fresh_line()}.append(line) + '\n'; }

// Runs beside the main thread, which may be waiting in any call of the producer.
void watch(const std::stop_token& stop, producer_type& producer, const console::tally& outcomes, bool show_progress) {
    std::mutex mutex;
    std::unique_lock lock{mutex};
    std::condition_variable_any stopped;
    bool told = false;
    while (!stopped.wait_for(lock, stop, std::chrono::milliseconds{100}, [&] { return stop.stop_requested(); })) {
        if (interrupts > 1) return void(producer.close(std::chrono::seconds{0}));
        if (interrupts > 0 && !std::exchange(told, true)) say("Finishing what was read. Ctrl-C again gives up.");
        if (show_progress) std::cerr << std::string{fresh_line()} + outcomes.progress();
    }
}

void require(kurier::error_code error, const std::string& step, const producer_type& producer) {
    if (!error) return;
    const std::string cause = producer.last_cause();
    throw std::runtime_error{"cannot " + step + ": " + error.message() + (cause.empty() ? "" : "; " + cause)};
}

void split_key(kurier::record& record, std::string_view line, const console::options& options) {
    const auto field = [&](std::string_view bytes) {
        return bytes.empty() && options.empty_is_null ? kurier::bytes_view{std::nullopt} : kurier::bytes_view{bytes};
    };
    const std::size_t at = options.key_delimiter.empty() ? std::string_view::npos : line.find(options.key_delimiter);
    record.key = at == std::string_view::npos ? std::nullopt : field(line.substr(0, at));
    record.value = field(at == std::string_view::npos ? line : line.substr(at + options.key_delimiter.size()));
}

// A record that is too large fails alone. Any other refusal would meet the next record too.
void send_files(producer_type& producer, const console::options& options, console::tally& outcomes) {
    std::vector<kurier::header> headers;
    headers.reserve(options.headers.size());
    for (const auto& [name, value] : options.headers) headers.push_back({name, value});
    kurier::record record{.topic = options.topic, .headers = headers, .partition = options.partition};
    const auto on_outcome = [&](kurier::error_code error, const kurier::delivery& outcome) {
        outcomes.count_outcome(error, outcome);
    };

    for (const std::string& path : options.files) {
        console::input lines{path, options.delimiter, options.config.buffer_memory_bytes};
        while (const auto line = lines.next(interrupts)) {
            if (line->empty()) continue;
            split_key(record, *line, options);
            outcomes.count_read();
            const kurier::error_code refusal = producer.send(record, on_outcome);
            if (refusal) outcomes.count_failure(refusal, {});
            if (refusal != kurier::errc::record_too_large) require(refusal, "send the rest", producer);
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

bool run(console::options options) {
    console::tally outcomes;
    std::atomic<bool> complete = true;
    options.config.log.write = [](kurier::log_level level, std::string_view line) {
        say(std::string{to_string(level)}.append(": ").append(line));
    };
    options.config.on_error = [&](kurier::error_code error, const kurier::delivery& about) {
        say((error.message() + "; ").append(about.cause()));
        complete = false;
    };
    producer_type producer{options.config};

    // A wrong address, password or topic shows now, before any input is taken.
    kurier::error_code error;
    producer.partitions_for(options.topic, options.patience, error);
    require(error, "find the topic " + options.topic, producer);

    count_interrupts();
    {
        const bool typing = options.files.front() == "-" && isatty(STDIN_FILENO) != 0;
        const bool show_progress = !options.quiet && !typing && isatty(STDERR_FILENO) != 0;
        const std::jthread watcher{watch, std::ref(producer), std::cref(outcomes), show_progress};
        try {
            produce(producer, options, outcomes);
        } catch (const std::runtime_error& problem) {
            say(problem.what());
            complete = false;
        }
        if (producer.close()) complete = false;
    }

    std::cerr << fresh_line() << outcomes.failures();
    if (!options.quiet) say(outcomes.progress());
    print_metrics(producer, options.metrics_format);
    return complete && !outcomes.any_failed();
}

}  // namespace

int main(int argc, char** argv) try {
    const console::options options = console::parse_options(argc, argv);
    if (options.help) std::cout << console::usage;
    if (options.dump) std::cout << options.config;
    return options.help || options.dump || run(options) ? 0 : 1;
} catch (const std::invalid_argument& mistake) {
    std::cerr << mistake.what() << '\n';
    return 2;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
