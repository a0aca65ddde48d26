// kurier on a workload, through its ordinary API. With bulk=1, it sends many records in each call.

#include <algorithm>
#include <vector>

#include <kurier/producer.hpp>

#include "kurier_setup.hpp"

namespace {

void drive(const bench::arguments& args) {
    const bench::record_source source{args};
    kurier::basic_producer<bench::policies> producer{bench::config_for(args)};
    const auto flush = [&] { bench::require_success(producer.flush()); };

    const auto send_each = [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i) {
            bench::require_success(producer.send(bench::record_at(source, i), bench::count_success));
        }
    };
    const auto send_in_bulk = [&](std::size_t first, std::size_t last) {
        std::vector<kurier::record> records(256);
        for (std::size_t i = first; i < last;) {
            records.resize(std::min(records.size(), last - i));
            for (kurier::record& each : records) each = bench::record_at(source, i++);
            bench::require_success(producer.send_many(records, bench::count_success).error);
        }
    };

    if (bench::measures_latency(args)) {
        bench::latency_meter meter{args};
        const auto send_timed = [&](std::size_t i) {
            const auto done = [&meter, i](kurier::error_code error, const kurier::delivery&) {
                meter.finish(i, !error);
            };
            bench::require_success(producer.send(bench::record_at(source, i), done));
        };
        meter.run(send_timed, flush);
    } else if (args.number("bulk") != 0) {
        bench::measure_throughput(args, send_in_bulk, flush);
    } else {
        bench::measure_throughput(args, send_each, flush);
    }
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive); }
