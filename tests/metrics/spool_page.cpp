// Prints a page with a producer and two spools, for promtool_test.py.

#include <array>
#include <cstdio>

#include <kurier/metrics.hpp>

int main() {
    const std::array producers{kurier::producer_stats{.client_id = "plain"}};
    const std::array spools{kurier::spool_stats{.producer = {.client_id = "shipper"}},
                            kurier::spool_stats{.producer = {.client_id = R"(a "quoted\ name")"}}};
    return std::fputs(kurier::to_prometheus(producers, spools).c_str(), stdout) < 0 ? 1 : 0;
}
