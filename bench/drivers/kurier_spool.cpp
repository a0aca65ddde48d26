// A spool in `directory`, on a workload. `spool` is what it does there:
//   append, write  appends, and syncs at the end
//   deliver        appends, and flushes at the end
//   fill           appends, and is killed
//   drain          sends what `fill` has left, while it appends at the workload's rate
//   start          opens what `fill` has left, and sends for a while

#include <csignal>
#include <cstdint>
#include <future>

#include <kurier/spool.hpp>

#include "kurier_setup.hpp"

namespace {

using namespace std::chrono_literals;
using spool_type = kurier::basic_spool<bench::policies>;

constexpr auto longest_drain = 300s;
constexpr auto drain_after_start = 2s;

spool_type open_spool(const bench::arguments& args) {
    kurier::config config = bench::config_for(args);
    config.log.level = kurier::log_level::error;  // Some workloads have no broker, on purpose.
    return {config, {.directory = args.text("directory"), .max_bytes = std::uint64_t{1} << 40}};
}

double seconds_since(bench::clock::time_point start) {
    return std::chrono::duration<double>{bench::clock::now() - start}.count();
}

void append_each(spool_type& spool, const bench::record_source& source, std::size_t first, std::size_t last) {
    for (std::size_t i = first; i < last; ++i) bench::require_success(spool.append(bench::record_at(source, i)));
}

void append_at_full_speed(const bench::arguments& args, bool delivers) {
    const bench::record_source source{args};
    spool_type spool = open_spool(args);
    std::uint64_t done_before = 0;
    const auto finish = [&] {
        bench::require_success(delivers ? spool.flush() : spool.sync());
        const kurier::spool_stats stats = spool.stats();
        const std::uint64_t done = delivers ? stats.producer.traffic.records : stats.waiting_records;
        bench::acknowledged += done - done_before;
        done_before = done;
    };
    const auto append = [&](std::size_t first, std::size_t last) { append_each(spool, source, first, last); };
    bench::measure_throughput(args, append, finish);
}

void fill_and_die(const bench::arguments& args) {
    const bench::record_source source{args};
    spool_type spool = open_spool(args);
    append_each(spool, source, 0, args.number("records"));
    if (std::raise(SIGKILL) != 0) throw std::runtime_error{"cannot raise SIGKILL"};
}

/// The spool has caught up once the backlog is delivered, and no more than a tenth of a second's appends wait.
void drain(const bench::arguments& args) {
    const bench::record_source source{args};
    const std::size_t rate = args.number("rate");
    spool_type spool = open_spool(args);
    const bench::clock::time_point start = bench::clock::now();
    const std::shared_future<double> drained = std::async(std::launch::async, [&] {
        bench::require_success(spool.flush(longest_drain));
        return seconds_since(start);
    });

    std::size_t live = 0;
    while (drained.wait_for(0s) != std::future_status::ready || spool.stats().waiting_records > rate / 10) {
        if (bench::clock::now() - start > longest_drain) throw std::runtime_error{"the spool does not catch up"};
        std::this_thread::sleep_for(1ms);
        const auto due = static_cast<std::size_t>(seconds_since(start) * static_cast<double>(rate));
        append_each(spool, source, live, due);
        live = due;
    }
    const double caught_up = seconds_since(start);
    const double backlog_gone = drained.get();

    bench::require_success(spool.flush(longest_drain));
    std::cout << R"({"drained_s":)" << backlog_gone << R"(,"caught_up_s":)" << caught_up << R"(,"live":)" << live
              << R"(,"waiting":)" << spool.stats().waiting_records << "}\n";
}

void start_up(const bench::arguments& args) {
    const bench::clock::time_point start = bench::clock::now();
    spool_type spool = open_spool(args);
    const double opened = seconds_since(start);
    const long opened_kib = bench::peak_kib();

    const kurier::error_code error = spool.flush(drain_after_start);
    if (error != kurier::errc::timed_out) bench::require_success(error);
    const long peak_kib = bench::peak_kib();

    bench::require_success(spool.close());
    const kurier::spool_stats stats = spool.stats();
    std::cout << R"({"opened_s":)" << opened << R"(,"opened_kib":)" << opened_kib << R"(,"peak_kib":)" << peak_kib
              << R"(,"delivered":)" << stats.producer.traffic.records << R"(,"waiting":)" << stats.waiting_records
              << "}\n";
}

void drive(const bench::arguments& args) {
    const std::string& task = args.text("spool");
    if (task == "fill") {
        fill_and_die(args);
    } else if (task == "drain") {
        drain(args);
    } else if (task == "start") {
        start_up(args);
    } else {
        append_at_full_speed(args, task == "deliver");
    }
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive); }
