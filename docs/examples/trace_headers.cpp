// An interceptor that adds a W3C `traceparent` header to each record, so that a consumer can continue the trace.
//
//     trace_headers HOST:PORT

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <iostream>
#include <optional>
#include <random>
#include <string_view>

#include <kurier/producer.hpp>

namespace {

// What a tracing library knows of the span that a thread is in. OpenTelemetry calls it a SpanContext.
struct span_context {
    std::array<std::uint64_t, 2> trace_id{};
    std::uint64_t span_id = 0;
    bool sampled = false;
};

thread_local std::optional<span_context> current_span;

// `on_send` runs on the sending thread, so it sees that thread's span.
struct trace_interceptor {
    static void on_send(auto& record, kurier::send_context& context) {
        const auto is_trace = [](const kurier::header& each) { return each.key == "traceparent"; };
        if (!current_span || std::ranges::any_of(record.headers, is_trace)) return;

        const auto [trace_id, span_id, sampled] = *current_span;
        std::array<char, 56> text{};
        static_cast<void>(std::snprintf(text.data(), text.size(), "00-%016" PRIx64 "%016" PRIx64 "-%016" PRIx64 "-0%d",
                                        trace_id[0], trace_id[1], span_id, sampled ? 1 : 0));
        context.add_header(record, "traceparent", text.data());
    }
};

struct traced_policies : kurier::default_policies {
    using interceptors = kurier::interceptor_chain<trace_interceptor>;
};

span_context start_trace() {
    std::random_device chance;
    std::uniform_int_distribution<std::uint64_t> not_zero{1};  // An id of zeros is invalid.
    return {{not_zero(chance), not_zero(chance)}, not_zero(chance), true};
}

}  // namespace

int main(int argc, char** argv) try {
    kurier::config config;
    config.set("bootstrap.servers", argc > 1 ? argv[1] : "localhost:9092");
    kurier::basic_producer<traced_policies> producer{config};

    producer.send_and_wait({.topic = "visits", .value = "outside any span"});
    current_span = start_trace();
    producer.send_and_wait({.topic = "visits", .value = "in a span"});

    const std::string_view upstream = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-00";
    producer.send_and_wait({.topic = "visits", .value = "passed on", .headers = {{"traceparent", upstream}}});
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
