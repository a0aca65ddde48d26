// Each way to send a record. It then sends samples until Ctrl-C, and shuts down without losing any that it accepted.
// docs/sending.md walks through it.
//
//     sending HOST:PORT [SETTING VALUE]...

#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <iostream>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <kurier/producer.hpp>
#include <kurier/producer_ref.hpp>

namespace {

using namespace std::chrono_literals;

void check(kurier::error_code refusal) {
    if (refusal) throw boost::system::system_error{refusal};
}

void print_outcome(kurier::error_code error, const kurier::delivery& sent) {
    if (error) {
        std::cerr << error.message() << " (" << to_string(sent.persistence()) << "): " << sent.cause() << '\n';
    } else {
        std::cout << sent.topic() << '-' << sent.partition() << " at offset " << sent.offset() << ", time "
                  << sent.timestamp().time_since_epoch().count() << '\n';
    }
}

void send_one(kurier::producer& producer) {
    check(producer.send({.topic = "orders", .key = "order-1", .value = "two teas"}, print_outcome));
}

void send_headers(kurier::producer& producer, const std::string& trace_id) {
    check(producer.send(
        {.topic = "orders", .value = "one cake", .headers = {{"trace-id", trace_id}, {"gift", std::nullopt}}}));

    const std::array<kurier::header, 1> headers{{{"trace-id", trace_id}}};
    const kurier::record named{.topic = "orders", .value = "one scone", .headers = headers};
    check(producer.send(named));
}

void send_tombstone(kurier::producer& producer) {
    check(producer.send({.topic = "orders", .key = "order-1", .value = std::nullopt}));  // Deletes the key.
    check(producer.send({.topic = "orders", .key = "order-2", .value = ""}));            // An empty value does not.
}

void send_binary(kurier::producer& producer) {
    const std::vector<unsigned char> image{0x89, 'P', 'N', 'G', 0x00, 0xFF};
    check(producer.send({.topic = "images", .value = image}));
}

void send_placed(kurier::producer& producer) {
    const kurier::timestamp noon = std::chrono::sys_days{2024y / 3 / 1} + 12h;
    check(producer.send({.topic = "orders", .value = "imported", .partition = 5, .timestamp = noon}, print_outcome));

    // The same as leaving it unset, so this goes where the key's other records went.
    check(producer.send({.topic = "orders", .key = "order-1", .value = "again", .partition = kurier::any_partition}));
}

void send_lines(kurier::producer& producer, const std::vector<std::string>& lines) {
    std::vector<kurier::record> records;
    records.reserve(lines.size());
    for (const std::string& line : lines) records.push_back({.topic = "lines", .key = "menu", .value = line});

    const kurier::send_result result = producer.send_many(records);
    if (result.error) throw boost::system::system_error{result.error, "refused " + lines[result.accepted]};
}

// Would rather lose a sample than wait.
class sampler {
public:
    explicit sampler(kurier::producer_ref producer) : producer_(producer) {}

    void sample(int number) {
        const kurier::error_code error = producer_.try_send({.topic = "samples", .value = std::to_string(number)});
        if (error == kurier::errc::buffer_full) {
            ++dropped_;
        } else if (error) {
            throw boost::system::system_error{error, producer_.last_cause()};
        }
    }

    int dropped() const { return dropped_; }

private:
    kurier::producer_ref producer_;
    int dropped_ = 0;
};

void report_trouble(kurier::config& config) {
    config.on_error = [](kurier::error_code error, const kurier::delivery& failed) {
        std::cerr << "failed for " << failed.topic() << ": " << error.message() << ": " << failed.cause() << '\n';
    };

    config.log.level = kurier::log_level::info;
    config.log.write = [](kurier::log_level level, std::string_view line) {
        std::cerr << "kafka [" << to_string(level) << "] " << line << '\n';
    };
}

std::atomic<bool> stopping = false;

void stop_on_signals() {
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { stopping = true; };
    for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc % 2 != 0) {
        std::cerr << "usage: sending HOST:PORT [SETTING VALUE]...\n";
        return 2;
    }
    stop_on_signals();
    kurier::config config;
    config.set("bootstrap.servers", argv[1]);
    for (int i = 2; i < argc; i += 2) config.set(argv[i], argv[i + 1]);
    report_trouble(config);
    kurier::producer producer{config};
    std::cout << "Ctrl-C stops it\n" << std::flush;

    send_one(producer);
    send_headers(producer, "4bf92f35");
    send_tombstone(producer);
    send_binary(producer);
    send_placed(producer);
    send_lines(producer, {"tea", "cake", "scone"});

    sampler samples{producer};
    int taken = 0;
    do {
        for (int i = 0; i < 2000; ++i) samples.sample(taken++);
        std::this_thread::sleep_for(100ms);
    } while (!stopping);

    const kurier::error_code error = producer.close(20s);
    if (error) std::cerr << "not all was delivered: " << error.message() << ": " << producer.last_cause() << '\n';
    std::cout << taken << " samples, " << samples.dropped() << " dropped\n";
    return error ? 1 : 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
