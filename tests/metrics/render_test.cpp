#include <array>
#include <limits>
#include <sstream>
#include <string>

#include <kurier/metrics.hpp>

#include "support/catch.hpp"

namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Catch::Matchers::ContainsSubstring;

// No two numbers are alike, so that a mix-up shows.
kurier::producer_stats busy_producer() {
    return {.client_id = "shop",
            .traffic = {.records = 100,
                        .batches = 4,
                        .sent_bytes = 1000,
                        .uncompressed_bytes = 2500,
                        .failed_records = 3,
                        .retries = 2,
                        .queue_time = 20ms},
            .buffered_bytes = 64,
            .buffer_memory_bytes = 4096,
            .request_latency = {.count = 6, .total = 30ms, .p50 = 1500us, .p99 = 7ms, .p999 = 8ms, .max = 9ms},
            .throttle_time = 1250ms,
            .brokers = {{.broker = {7, "kafka-7", 9092},
                         .traffic = {.records = 60},
                         .buffered_bytes = 48,
                         .request_latency = {.count = 5, .p50 = 2ms},
                         .throttle_time = 750ms,
                         .connection_failures = 11,
                         .login_failures = 12,
                         .state = kurier::connection_state::connecting}},
            .topics = {{.topic = "audit", .traffic = {.records = 30}, .buffered_bytes = 16, .waiting = {13, 140ms}},
                       {.topic = "orders", .traffic = {.records = 70}}},
            .bootstrap_servers = {{{-1, "::1", 9093}, kurier::connection_state::down, 15, 17}},
            .connected_brokers = 18,
            .reachable = false,
            .connection_failures = 19,
            .login_failures = 21,
            .waiting = {22, 2300ms},
            .refused_sends = 24,
            .failed_in_close = 25};
}

kurier::spool_stats busy_spool() {
    return {.producer = busy_producer(),
            .waiting_records = 31,
            .kept_records = 32,
            .disk_bytes = 33,
            .max_bytes = 5'000'000'000,
            .appended_records = 35,
            .refused_appends = 36,
            .refused_records = 37,
            .repeated_records = 38,
            .possible_duplicates = 39,
            .lost_records = 41,
            .dropped_records = 42};
}

std::size_t occurrences(const std::string& text, const std::string& part) {
    std::size_t count = 0;
    for (auto at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
    return count;
}

}  // namespace

TEST_CASE("Prometheus text has each figure under its name, in base units") {
    const std::string page = kurier::to_prometheus(busy_producer());
    for (const char* line : {
             R"(kurier_records_total{client_id="shop"} 100)",
             R"(kurier_failed_records_total{client_id="shop"} 3)",
             R"(kurier_batches_total{client_id="shop"} 4)",
             R"(kurier_retries_total{client_id="shop"} 2)",
             R"(kurier_sent_bytes_total{client_id="shop"} 1000)",
             R"(kurier_uncompressed_bytes_total{client_id="shop"} 2500)",
             R"(kurier_queue_time_seconds_total{client_id="shop"} 0.02)",
             R"(kurier_mean_batch_bytes{client_id="shop"} 250)",
             R"(kurier_compression_ratio{client_id="shop"} 2.5)",
             R"(kurier_buffered_bytes{client_id="shop"} 64)",
             R"(kurier_buffer_memory_bytes{client_id="shop"} 4096)",
             R"(kurier_throttle_time_seconds_total{client_id="shop"} 1.25)",
             R"(kurier_request_latency_seconds{client_id="shop",quantile="0.5"} 0.0015)",
             R"(kurier_request_latency_seconds{client_id="shop",quantile="0.99"} 0.007)",
             R"(kurier_request_latency_seconds{client_id="shop",quantile="0.999"} 0.008)",
             R"(kurier_request_latency_seconds{client_id="shop",quantile="1"} 0.009)",
             R"(kurier_request_latency_seconds_sum{client_id="shop"} 0.03)",
             R"(kurier_request_latency_seconds_count{client_id="shop"} 6)",
             R"(kurier_broker_records_total{client_id="shop",broker="7"} 60)",
             R"(kurier_broker_buffered_bytes{client_id="shop",broker="7"} 48)",
             R"(kurier_broker_throttle_time_seconds_total{client_id="shop",broker="7"} 0.75)",
             R"(kurier_broker_connection_failures_total{client_id="shop",broker="7"} 11)",
             R"(kurier_broker_request_latency_seconds{client_id="shop",broker="7",quantile="0.5"} 0.002)",
             R"(kurier_topic_buffered_bytes{client_id="shop",topic="audit"} 16)",
             R"(kurier_broker_login_failures_total{client_id="shop",broker="7"} 12)",
             R"(kurier_broker_state{client_id="shop",broker="7",state="connecting"} 1)",
             R"(kurier_broker_state{client_id="shop",broker="7",state="down"} 0)",
             R"(kurier_topic_waiting_records{client_id="shop",topic="audit"} 13)",
             R"(kurier_topic_oldest_record_age_seconds{client_id="shop",topic="audit"} 0.14)",
             R"(kurier_bootstrap_state{client_id="shop",address="[::1]:9093",state="down"} 1)",
             R"(kurier_bootstrap_connection_failures_total{client_id="shop",address="[::1]:9093"} 15)",
             R"(kurier_bootstrap_login_failures_total{client_id="shop",address="[::1]:9093"} 17)",
             R"(kurier_connected_brokers{client_id="shop"} 18)",
             R"(kurier_reachable{client_id="shop"} 0)",
             R"(kurier_connection_failures_total{client_id="shop"} 19)",
             R"(kurier_login_failures_total{client_id="shop"} 21)",
             R"(kurier_waiting_records{client_id="shop"} 22)",
             R"(kurier_oldest_record_age_seconds{client_id="shop"} 2.3)",
             R"(kurier_refused_sends_total{client_id="shop"} 24)",
             R"(kurier_failed_in_close_total{client_id="shop"} 25)",
             "# TYPE kurier_records_total counter",
             "# TYPE kurier_buffered_bytes gauge",
             "# TYPE kurier_request_latency_seconds summary",
         }) {
        CHECK_THAT(page, ContainsSubstring("\n"s + line + '\n'));
    }
}

TEST_CASE("several producers share a page, on which each metric stands once with its samples together") {
    std::array producers{busy_producer(), busy_producer()};
    producers[1].client_id = "stock";
    const std::string page = kurier::to_prometheus(producers);
    CHECK(occurrences(page, "# TYPE kurier_topic_records_total ") == 1);
    CHECK_THAT(page, ContainsSubstring(R"(
# HELP kurier_topic_records_total Records delivered.
# TYPE kurier_topic_records_total counter
kurier_topic_records_total{client_id="shop",topic="audit"} 30
kurier_topic_records_total{client_id="shop",topic="orders"} 70
kurier_topic_records_total{client_id="stock",topic="audit"} 30
kurier_topic_records_total{client_id="stock",topic="orders"} 70
# HELP )"));
}

TEST_CASE("JSON nests brokers and topics in the producer") {
    const std::string text = kurier::to_json(busy_producer());
    CHECK(text.starts_with(
        R"({"client_id":"shop","records":100,"failed_records":3,"batches":4,"retries":2,"sent_bytes":1000,)"
        R"("uncompressed_bytes":2500,"queue_time_seconds":0.02,"mean_batch_bytes":250,"compression_ratio":2.5,)"
        R"("buffered_bytes":64,"buffer_memory_bytes":4096,"throttle_time_seconds":1.25,"connected_brokers":18,)"
        R"("reachable":0,"connection_failures":19,"login_failures":21,"waiting_records":22,)"
        R"("oldest_record_age_seconds":2.3,"refused_sends":24,"failed_in_close":25,"request_latency_seconds":)"
        R"({"count":6,"sum":0.03,"p50":0.0015,"p99":0.007,"p999":0.008,"max":0.009},)"
        R"("brokers":[{"id":7,"host":"kafka-7","port":9092,"state":"connecting","records":60,)"));
    CHECK_THAT(text, ContainsSubstring(R"(}}],"topics":[{"topic":"audit","records":30,)"));
    CHECK_THAT(text, ContainsSubstring(
                         R"("waiting_records":13,"oldest_record_age_seconds":0.14},{"topic":"orders","records":70,)"));
    CHECK(text.ends_with(R"(}],"bootstrap_servers":[{"host":"::1","port":9093,"state":"down",)"
                         R"("connection_failures":15,"login_failures":17}]})"));
}

TEST_CASE("a spool's page is its producer's, and its own figures") {
    const std::string page = kurier::to_prometheus(busy_spool());
    for (const char* line : {
             R"(kurier_spool_waiting_records{client_id="shop"} 31)",
             R"(kurier_spool_kept_records{client_id="shop"} 32)",
             R"(kurier_spool_disk_bytes{client_id="shop"} 33)",
             R"(kurier_spool_max_bytes{client_id="shop"} 5000000000)",
             R"(kurier_spool_appended_records_total{client_id="shop"} 35)",
             R"(kurier_spool_refused_appends_total{client_id="shop"} 36)",
             R"(kurier_spool_refused_records_total{client_id="shop"} 37)",
             R"(kurier_spool_repeated_records_total{client_id="shop"} 38)",
             R"(kurier_spool_possible_duplicates_total{client_id="shop"} 39)",
             R"(kurier_spool_lost_records_total{client_id="shop"} 41)",
             R"(kurier_spool_dropped_records_total{client_id="shop"} 42)",
             "# TYPE kurier_spool_kept_records gauge",
             "# TYPE kurier_spool_lost_records_total counter",
         }) {
        CHECK_THAT(page, ContainsSubstring("\n"s + line + '\n'));
    }

    std::string rest;
    std::istringstream lines{page};
    for (std::string line; std::getline(lines, line);) {
        if (occurrences(line, "kurier_spool_") == 0) rest += line + '\n';
    }
    CHECK(rest == kurier::to_prometheus(busy_producer()));
}

TEST_CASE("producers and spools share a page") {
    const std::array producers{kurier::producer_stats{.client_id = "plain"}};
    std::array spools{busy_spool(), busy_spool()};
    spools[1].producer.client_id = "stock";
    const std::string page = kurier::to_prometheus(producers, spools);
    CHECK(occurrences(page, "# TYPE kurier_records_total ") == 1);
    CHECK(occurrences(page, "\nkurier_records_total{") == 3);
    CHECK_THAT(page, ContainsSubstring(R"(
# TYPE kurier_spool_disk_bytes gauge
kurier_spool_disk_bytes{client_id="shop"} 33
kurier_spool_disk_bytes{client_id="stock"} 33
# HELP )"));
}

TEST_CASE("a spool's JSON is its producer's, with one more member") {
    std::string expected = kurier::to_json(busy_producer());
    expected.pop_back();
    expected += R"(,"spool":{"waiting_records":31,"kept_records":32,"disk_bytes":33,"max_bytes":5000000000,)"
                R"("appended_records":35,"refused_appends":36,"refused_records":37,"repeated_records":38,)"
                R"("possible_duplicates":39,"lost_records":41,"dropped_records":42}})";
    CHECK(kurier::to_json(busy_spool()) == expected);
}

TEST_CASE("a list in braces is a producer's snapshot, unless only a spool's fits") {
    CHECK(kurier::to_json({}) == kurier::to_json(kurier::producer_stats{}));
    const kurier::producer_stats named{.client_id = "shop"};
    CHECK(kurier::to_json({"shop"}) == kurier::to_json(named));
    CHECK(kurier::to_prometheus({"shop"}) == kurier::to_prometheus(named));
    CHECK_THAT(kurier::to_json({.kept_records = 7}), ContainsSubstring(R"("kept_records":7,)"));
}

TEST_CASE("a producer that has sent nothing has no percentiles") {
    const kurier::producer_stats idle{};
    CHECK_THAT(kurier::to_prometheus(idle), ContainsSubstring("quantile=\"0.5\"} NaN\n"));
    CHECK_THAT(kurier::to_json(idle), ContainsSubstring(R"("compression_ratio":0,)"));
    CHECK(
        kurier::to_json(idle).ends_with(R"("p999":null,"max":null},"brokers":[],"topics":[],"bootstrap_servers":[]})"));
}

TEST_CASE("counts keep every digit") {
    const kurier::producer_stats old{.traffic = {.records = std::numeric_limits<std::uint64_t>::max()}};
    CHECK_THAT(kurier::to_prometheus(old), ContainsSubstring("} 18446744073709551615\n"));
    CHECK_THAT(kurier::to_json(old), ContainsSubstring(R"("records":18446744073709551615,)"));
}

TEST_CASE("every name is escaped as its format asks") {
    const std::string name = "a\"b\\c\nd\t\0"s;
    const kurier::producer_stats stats{.client_id = name, .brokers = {{.broker = {0, name}}}, .topics = {{name}}};
    CHECK(occurrences(kurier::to_json(stats), R"(:"a\"b\\c\nd\u0009\u0000",)") == 3);
    const std::string label = "\"a\\\"b\\\\c\\nd\t\0\""s;
    CHECK_THAT(kurier::to_prometheus(stats), ContainsSubstring("{client_id=" + label + ",topic=" + label + "} 0\n"));
}

TEST_CASE("UTF-8 passes, and each byte that is not becomes U+FFFD") {
    const auto shown = [](const std::string& name) {
        const std::string text = kurier::to_json({.client_id = name});
        return text.substr(14, text.find("\",") - 14);
    };
    for (const std::string good : {"Köln", "東京", "\U0001F4E8", "\u0080", "\uD7FF", "\uE000", "\U0010FFFF"})
        CHECK(shown(good) == good);
    CHECK(shown("K\xF6ln") == "K\uFFFDln");
    for (const std::string bad : {"\x80", "\xFF", "\xE6\x9D", "\xC0\xAF", "\xE0\x9F\xBF", "\xED\xA0\x80",
                                  "\xF4\x90\x80\x80", "\xF8\x88\x80\x80\x80"}) {
        CHECK(shown(bad).size() == 3 * bad.size());
        CHECK(occurrences(shown(bad), "\uFFFD") == bad.size());
    }
}
