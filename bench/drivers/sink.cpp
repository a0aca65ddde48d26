// A one-node Kafka endpoint that acknowledges every batch and stores nothing, so that the client is the bottleneck.
// It prints its port on loopback, and once its standard input closes, its totals as JSON.
// Arguments: partitions=N (of every topic), check_crc=0 or 1, round_trip_ms=N (by which each reply is delayed).

#include <cstdlib>
#include <iostream>
#include <limits>
#include <mutex>
#include <thread>
#include <unordered_map>

#include <kurier/detail/wire/batch_format.hpp>
#include <kurier/detail/wire/produce_messages.hpp>
#include <kurier/detail/wire/session_messages.hpp>
#include <kurier/detail/wire/transaction_messages.hpp>

#include "delay_line.hpp"
#include "socket.hpp"
#include "workload.hpp"

namespace {

using namespace kurier::detail;

constexpr std::int32_t node_id = 1;

class sink {
public:
    sink(const bench::arguments& args, std::uint16_t port)
        : partitions_(args.number("partitions")),
          check_crc_(args.number("check_crc") != 0),
          round_trip_(args.number("round_trip_ms")),
          port_(port) {}

    void serve(int descriptor) {
        bench::connection peer{descriptor};
        delay_line replies{peer, round_trip_};
        produce_request produce;  // Kept, so that reading one allocates nothing.
        frame_buffer out;
        for (;;) {
            byte_reader in{peer.read_frame()};
            request_header header;
            message_reader{in, 0, false}(header);
            const auto handle = [&](auto&& request) {
                if (!in.ok() || !read_request(in.rest(), header.version, request)) return false;
                write_reply(out, header.version, header.correlation_id, answer(request));
                return true;
            };
            bool understood = true;
            switch (header.key) {
                case produce_api.key: understood = handle(produce); break;
                case metadata_api.key: understood = handle(metadata_request{}); break;
                case init_producer_id_api.key: understood = handle(init_producer_id_request{}); break;
                case api_versions_api.key: write_versions(out, header); break;
                default: understood = false;
            }
            if (!understood || !replies.write(out.flatten())) return;
        }
    }

    void print_totals() {
        const std::lock_guard lock{mutex_};
        std::cout << R"({"records":)" << records_ << R"(,"batches":)" << batches_ << R"(,"bytes":)" << bytes_
                  << R"(,"bad_batches":)" << bad_batches_ << "}" << std::endl;
    }

private:
    // The last versions before the flexible encoding. librdkafka infers features from Fetch and FindCoordinator.
    static void write_versions(frame_buffer& out, const request_header& header) {
        constexpr std::int16_t fetch_key = 1;
        const bool too_new = header.version > api_versions_api.max;
        const api_versions_reply reply{
            .error = too_new ? kurier::broker_errc::unsupported_version : kurier::broker_errc::none,
            .apis = {{produce_api.key, 0, 8},
                     {fetch_key, 0, 11},
                     {metadata_api.key, metadata_api.min, 8},
                     {find_coordinator_api.key, 0, 2},
                     {api_versions_api.key, 0, api_versions_api.max},
                     {init_producer_id_api.key, 0, 1}}};
        write_reply(out, too_new ? std::int16_t{0} : header.version, header.correlation_id, reply);
    }

    static init_producer_id_reply answer(const init_producer_id_request& /*request*/) {
        return {.producer_id = 1000, .producer_epoch = 0};
    }

    metadata_reply answer(const metadata_request& request) const {
        metadata_topic topic;
        for (std::int32_t index = 0; topic.partitions.size() < partitions_; ++index) {
            topic.partitions.push_back(
                {.index = index, .leader = node_id, .leader_epoch = 0, .replicas = {node_id}, .in_sync = {node_id}});
        }
        metadata_reply reply{.brokers = {{node_id, "127.0.0.1", port_}}, .cluster_id = "sink", .controller = node_id};
        if (!request.topics) return reply;
        for (const metadata_request_topic& wanted : *request.topics)
            reply.topics.emplace_back(topic).name = wanted.name;
        return reply;
    }

    produce_reply answer(const produce_request& request) {
        const std::lock_guard lock{mutex_};
        produce_reply reply;
        for (const produce_request_topic& topic : request.topics) {
            std::vector<std::int64_t>& offsets = next_offsets_.try_emplace(topic.name, partitions_).first->second;
            produce_reply_topic& result = reply.topics.emplace_back();
            result.name = topic.name;
            for (const produce_request_partition& partition : topic.partitions) {
                std::int64_t& offset = offsets.at(static_cast<std::size_t>(partition.index));
                result.partitions.push_back({.index = partition.index, .base_offset = offset, .log_start_offset = 0});
                offset += count(partition.records.body);
            }
        }
        return reply;
    }

    std::int32_t count(byte_span batch) {
        if (batch.size() < batch_header_bytes ||
            (check_crc_ &&
             crc32c(batch.subspan(batch_crc_from)) != load_big<std::uint32_t>(&batch[batch_crc_position]))) {
            ++bad_batches_;
            return 0;
        }
        const auto records = load_big<std::int32_t>(&batch[batch_header_bytes - 4]);
        records_ += records;
        bytes_ += batch.size();
        ++batches_;
        return records;
    }

    std::size_t partitions_;
    bool check_crc_;
    std::chrono::milliseconds round_trip_;
    std::uint16_t port_;

    std::mutex mutex_;
    std::unordered_map<std::string, std::vector<std::int64_t>> next_offsets_;
    std::int64_t records_ = 0;
    std::size_t batches_ = 0;
    std::size_t bytes_ = 0;
    std::size_t bad_batches_ = 0;
};

[[noreturn]] void run(const bench::arguments& args) {
    const int listener = bench::checked(socket(AF_INET, SOCK_STREAM, 0), "socket");
    sockaddr_in address = bench::loopback(0);
    socklen_t size = sizeof address;
    bench::checked(bind(listener, reinterpret_cast<sockaddr*>(&address), size), "bind");
    bench::checked(listen(listener, 64), "listen");
    bench::checked(getsockname(listener, reinterpret_cast<sockaddr*>(&address), &size), "getsockname");

    sink broker{args, ntohs(address.sin_port)};
    std::cout << ntohs(address.sin_port) << std::endl;
    std::thread{[&] {
        for (;;)
            std::thread{&sink::serve, &broker, bench::checked(accept(listener, nullptr, nullptr), "accept")}.detach();
    }}.detach();

    std::cin.ignore(std::numeric_limits<std::streamsize>::max());
    broker.print_totals();
    std::_Exit(0);  // Its threads are still waiting on their sockets.
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, run); }
