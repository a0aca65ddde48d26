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
#include <utility>
#include <vector>

#include <kurier/full.hpp>
#include <kurier/metrics.hpp>
#include <kurier/version.hpp>

#include "console_producer/input.hpp"
#include "console_producer/options.hpp"
#include "console_producer/tally.hpp"

namespace {

using producer_type = kurier::basic_producer<kurier::full_policies>;

std::atomic<int> interrupts = 0;

void count_interrupts() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { ++interrupts; };
    action.sa_flags = SA_RESTART;
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
    action.sa_handler = SIG_IGN;  // If the reader of -T goes away, what was read must still be delivered.
    sigaction(SIGPIPE, &action, nullptr);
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

void split_key(kurier::record& record, std::string_view line, const console::options& options) {
    const auto field = [&](std::string_view bytes) {
        return bytes.empty() && options.empty_is_null ? kurier::bytes_view{std::nullopt} : kurier::bytes_view{bytes};
    };
    const std::size_t at = options.key_delimiter.empty() ? std::string_view::npos : line.find(options.key_delimiter);
    record.key = at == std::string_view::npos ? std::nullopt : field(line.substr(0, at));
    record.value = field(at == std::string_view::npos ? line : line.substr(at + options.key_delimiter.size()));
    if (!record.key && options.fixed_key) record.key = *options.fixed_key;
}

// Every byte is sent, which may surprise whoever saved a text file on Windows.
void check_first_line(std::string_view line, const std::string& name, bool quiet) {
    if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) {
        throw std::runtime_error{name +
                                 ": this is UTF-16: convert it with `iconv -f UTF-16 -t UTF-8`, or send its "
                                 "bytes as they are with -D or -W"};
    }
    if (quiet) return;
    if (line.starts_with("\xEF\xBB\xBF"))
        say(name + " begins with a byte-order mark, which is kept in its first record");
    if (line.ends_with('\r')) say(name + R"( has lines that end in \r\n; the \r is kept, unless you give -D '\r\n')");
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

void tee(std::string_view line, std::string_view delimiter) {
    if (!(std::cout << line << delimiter << std::flush)) throw std::runtime_error{"cannot write to standard output"};
}

void send_files(producer_type& producer, const console::options& options, console::tally& outcomes) {
    std::vector<kurier::header> headers;
    headers.reserve(options.headers.size());
    for (const auto& [name, value] : options.headers) headers.push_back({name, value});
    kurier::record record{.topic = options.topic, .headers = headers, .partition = options.partition};

    for (const std::string& path : options.files) {
        const std::string delimiter = options.delimiter_for(path);
        console::input lines{path, delimiter, options.config.buffer_memory_bytes};
        bool unchecked = delimiter != options.delimiter;
        while (const auto line = lines.next(interrupts)) {
            if (std::exchange(unchecked, false)) check_first_line(*line, lines.name(), options.quiet);
            if (line->empty()) continue;
            split_key(record, *line, options);
            send(producer, record, options.persists, outcomes);
            if (options.tee) tee(*line, delimiter);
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
    std::atomic<bool> complete = true;
    options.config.log.write = [](kurier::log_level level, std::string_view line) {
        say(std::string{to_string(level)}.append(": ").append(line));
    };
    options.config.on_error = [&](kurier::error_code error, const kurier::delivery& about) {
        say((error.message() + "; ").append(about.cause()));
        complete = false;
    };
    producer_type producer{options.config};

    find_topic(producer, options);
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
    if (options.version) std::cout << "console_producer of kurier " << kurier::version << '\n';
    if (options.help || options.dump || options.version) return 0;
    return run(options) ? 0 : 1;
} catch (const std::invalid_argument& mistake) {
    std::cerr << mistake.what() << '\n';
    return 2;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
