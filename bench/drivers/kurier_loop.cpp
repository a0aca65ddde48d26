// kurier on a workload, with sending and I/O on one event loop. single_threaded=1 chooses the policy of that name.

#include <boost/asio/io_context.hpp>
#include <utility>

#include <kurier/async_producer.hpp>

#include "kurier_setup.hpp"

namespace {

struct single_threaded_policies : bench::policies {
    using threading = kurier::single_threaded;
};

template <class Policies>
void drive_with(const bench::arguments& args) {
    const bench::record_source source{args};
    boost::asio::io_context loop{1};
    kurier::basic_async_producer<Policies> producer{loop.get_executor(), bench::config_for(args)};

    bool completed = false;
    const auto on_completion = [&](kurier::error_code error) {
        bench::require_success(error);
        completed = true;
    };
    const auto await_completion = [&] {
        while (!std::exchange(completed, false)) loop.run_one();
    };

    const auto pass = [&](std::size_t count) {
        for (std::size_t i = 0; i < count;) {
            const kurier::error_code error = producer.try_send(bench::record_at(source, i), bench::count_success);
            if (error) {
                if (error != kurier::errc::buffer_full) bench::fail(error);
                producer.async_wait_capacity(on_completion);
                await_completion();
            } else if (++i % 1024 == 0) {
                loop.poll();  // As a handler would return now and then.
            }
        }
        producer.async_flush(on_completion);
        await_completion();
    };
    bench::measure(args, pass, [] { return ""; });
}

void drive(const bench::arguments& args) {
    args.number("single_threaded") != 0 ? drive_with<single_threaded_policies>(args)
                                        : drive_with<bench::policies>(args);
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive); }
