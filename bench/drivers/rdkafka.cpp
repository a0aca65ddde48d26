// librdkafka on a workload: idempotent, acks=all, one report per record. It copies each value, unless shared=1.

#include <librdkafka/rdkafka.h>

#include <array>
#include <bit>
#include <memory>
#include <optional>

#include "call_meter.hpp"
#ifdef BENCH_SCHEMAS
#include "messages.hpp"
#endif

namespace {

using owned_producer = std::unique_ptr<rd_kafka_t, decltype(&rd_kafka_destroy)>;
using owned_topic = std::unique_ptr<rd_kafka_topic_t, decltype(&rd_kafka_topic_destroy)>;

void report(rd_kafka_t* /*producer*/, const rd_kafka_message_t* message, void* meter) {
    const bool succeeded = message->err == RD_KAFKA_RESP_ERR_NO_ERROR;
    if (meter != nullptr) {
        static_cast<bench::latency_meter*>(meter)->finish(std::bit_cast<std::size_t>(message->_private), succeeded);
    } else if (succeeded) {
        bench::acknowledge();
    }
}

owned_producer make_producer(const bench::arguments& args, bench::latency_meter* meter) {
    std::array<char, 512> problem{};
    rd_kafka_conf_t* const config = rd_kafka_conf_new();
    const auto set = [&](const char* name, const std::string& value) {
        if (rd_kafka_conf_set(config, name, value.c_str(), problem.data(), problem.size()) != RD_KAFKA_CONF_OK) {
            throw std::invalid_argument{problem.data()};
        }
    };
    set("bootstrap.servers", args.text("bootstrap"));
    set("enable.idempotence", "true");
    set("linger.ms", args.text("linger_ms"));
    set("batch.size", args.text("batch"));
    set("batch.num.messages", "1000000");
    set("queue.buffering.max.kbytes", "32768");
    set("queue.buffering.max.messages", args.text("rdkafka_queue"));
    set("partitioner", "murmur2_random");
    set("socket.nagle.disable", "true");
    set("compression.type", args.text("codec"));
    if (!args.text("ca").empty()) {
        set("security.protocol", "SSL");
        set("ssl.ca.location", args.text("ca"));
    }
    rd_kafka_conf_set_dr_msg_cb(config, report);
    rd_kafka_conf_set_opaque(config, meter);
    owned_producer producer{rd_kafka_new(RD_KAFKA_PRODUCER, config, problem.data(), problem.size()), rd_kafka_destroy};
    if (!producer) throw std::runtime_error{problem.data()};
    return producer;
}

void drive(const bench::arguments& args) {
    const bench::record_source source{args};
    std::optional<bench::latency_meter> meter;
    if (bench::measures_latency(args)) meter.emplace(args);
    const owned_producer producer = make_producer(args, meter ? &*meter : nullptr);
    std::vector<owned_topic> topics;
    for (const std::string& name : source.topics()) {
        topics.emplace_back(rd_kafka_topic_new(producer.get(), name.c_str(), nullptr), rd_kafka_topic_destroy);
    }

    const int copy = args.number("shared") != 0 ? 0 : RD_KAFKA_MSG_F_COPY;
    const auto produce = [&](std::size_t i, std::string_view key, std::string_view value) {
        while (rd_kafka_produce(topics[source.topic_index(i)].get(), RD_KAFKA_PARTITION_UA, copy,
                                const_cast<char*>(value.data()), value.size(), key.data(), key.size(),
                                std::bit_cast<void*>(i)) != 0) {
            if (rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL) {
                throw std::runtime_error{rd_kafka_err2str(rd_kafka_last_error())};
            }
            rd_kafka_poll(producer.get(), 1);
        }
    };
#ifdef BENCH_SCHEMAS
    bench::message_source messages{args, source};
    const auto value_at = [&](std::size_t i) { return messages.by_hand(i); };
#else
    const auto value_at = [&](std::size_t i) { return source.value(i); };
#endif
    const auto send = [&](std::size_t i) {
        produce(i, source.keyed() ? source.key(i) : std::string_view{}, value_at(i));
    };
    const auto flush = [&] { rd_kafka_flush(producer.get(), 60'000); };

    if (meter || bench::measures_calls(args)) {
        // Reports wait until someone polls, so a thread does nothing else.
        const std::jthread poller{[&](const std::stop_token& stop) {
            while (!stop.stop_requested()) rd_kafka_poll(producer.get(), 100);
        }};
        const auto call = [&](std::string_view, std::string_view key, std::string_view value) {
            produce(0, key, value);
        };
        if (meter) meter->run(send, flush);
        if (!meter) bench::measure_calls(args, call, flush);
        return;
    }
    const auto send_share = [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i) {
            send(i);
            if (i % 1024 == 0) rd_kafka_poll(producer.get(), 0);
        }
    };
    bench::measure_throughput(args, send_share, flush);
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive); }
