// kurier on a workload. `api` is the call that it uses: send, bulk (many records in each call), writer (one for each
// thread) or shared (the value is not copied).

#include <algorithm>
#include <memory>
#include <vector>

#include <kurier/producer.hpp>

#include "call_meter.hpp"
#include "kurier_setup.hpp"

namespace {

using producer_type = kurier::basic_producer<bench::policies>;

[[gnu::always_inline]] inline void write(kurier::basic_writer<bench::policies>& writer, const kurier::record& record) {
    while (const kurier::error_code error = writer.try_send(record, bench::count_success)) {
        if (error != kurier::errc::buffer_full) bench::fail(error);
        std::this_thread::sleep_for(std::chrono::microseconds{200});
    }
}

void time_calls(const bench::arguments& args, producer_type& producer, auto flush) {
    if (args.text("api") == "writer") {
        auto writer = producer.make_writer();
        const auto send = [&](std::string_view topic, std::string_view key, std::string_view value) {
            write(writer, {.topic = topic, .key = key, .value = value});
        };
        bench::measure_calls(args, send, flush);
        return;
    }
    const auto send = [&](std::string_view topic, std::string_view key, std::string_view value) {
        bench::require_success(producer.send({.topic = topic, .key = key, .value = value}, bench::count_success));
    };
    bench::measure_calls(args, send, flush);
}

void time_deliveries(const bench::arguments& args, producer_type& producer, auto flush) {
    const bench::record_source source{args};
    bench::latency_meter meter{args};
    const auto send = [&](std::size_t i) {
        const auto done = [&meter, i](kurier::error_code error, const kurier::delivery&) { meter.finish(i, !error); };
        bench::require_success(producer.send(bench::record_at(source, i), done));
    };
    meter.run(send, flush);
}

void send_at_full_speed(const bench::arguments& args, producer_type& producer, auto flush) {
    const auto owner = std::make_shared<const bench::record_source>(args);
    const bench::record_source& source = *owner;
    const auto send_each = [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i)
            bench::require_success(producer.send(bench::record_at(source, i), bench::count_success));
    };
    const auto send_in_bulk = [&](std::size_t first, std::size_t last) {
        std::vector<kurier::record> records(256);
        for (std::size_t i = first; i < last;) {
            records.resize(std::min(records.size(), last - i));
            for (kurier::record& each : records) each = bench::record_at(source, i++);
            bench::require_success(producer.send_many(records, bench::count_success).error);
        }
    };
    const auto write_each = [&](std::size_t first, std::size_t last) {
        auto writer = producer.make_writer();
        for (std::size_t i = first; i < last; ++i) write(writer, bench::record_at(source, i));
    };
    const auto share_each = [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i)
            bench::require_success(producer.send_shared(bench::record_at(source, i), owner, bench::count_success));
    };

    const std::string& api = args.text("api");
    if (api == "send") bench::measure_throughput(args, send_each, flush);
    if (api == "bulk") bench::measure_throughput(args, send_in_bulk, flush);
    if (api == "writer") bench::measure_throughput(args, write_each, flush);
    if (api == "shared") bench::measure_throughput(args, share_each, flush);
}

void drive(const bench::arguments& args) {
    producer_type producer{bench::config_for(args)};
    const auto flush = [&] { bench::require_success(producer.flush()); };
    if (bench::measures_calls(args)) {
        time_calls(args, producer, flush);
    } else if (bench::measures_latency(args)) {
        time_deliveries(args, producer, flush);
    } else {
        send_at_full_speed(args, producer, flush);
    }
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive); }
