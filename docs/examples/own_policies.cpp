// A producer with a policy of your own of each kind. docs/policies.md walks through it.
//
//     own_policies HOST:PORT

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>

#include <kurier/compression/lz4.hpp>
#include <kurier/producer.hpp>

namespace {

// Keeps partition 0 for urgent keys, and spreads the other keys over the rest.
struct fast_lane_partitioner {
    static std::int32_t partition(kurier::partition_context record) {
        if (!record.key) return kurier::any_partition;
        if ((*record.key).starts_with("urgent/") || record.partition_count == 1) return 0;
        --record.partition_count;
        return 1 + kurier::murmur2_partitioner::partition(record);
    }
};
static_assert(kurier::partitioner<fast_lane_partitioner>);

struct order {
    std::int64_t id = 0;
    std::int64_t cents = 0;
};

struct order_serializer {
    using value_type = order;

    static kurier::bytes_view serialize(const order& value, kurier::send_context& context) {
        using std::to_string;
        return context.copy(R"({"id":)" + to_string(value.id) + R"(,"cents":)" + to_string(value.cents) + '}');
    }
};

class origin_stamp {
public:
    void configure(const kurier::config& config) { origin_ = config.client_id; }

    void on_send(auto& record, kurier::send_context& context) const { context.add_header(record, "origin", origin_); }

private:
    std::string origin_;
};

struct delivery_counter {
    std::atomic<int>* delivered = nullptr;

    void on_outcome(kurier::error_code error, const kurier::delivery& /*outcome*/) const {
        if (!error) ++*delivered;
    }
};

// LZ4, with a count of the bytes that it saves.
class metered_lz4 : public kurier::lz4_compressor {
public:
    explicit metered_lz4(std::atomic<std::int64_t>& saved) : saved_(&saved) {}

    std::size_t compress(std::span<const std::byte> in, std::span<std::byte> out) {
        const std::size_t written = lz4_compressor::compress(in, out);
        if (written > 0) *saved_ += std::ssize(in) - static_cast<std::int64_t>(written);
        return written;
    }

private:
    std::atomic<std::int64_t>* saved_;
};

// Logs in as the settings say, but takes the password from the environment.
struct environment_authenticator {
    static std::unique_ptr<kurier::sasl_mechanism> mechanism(kurier::config config) {
        const char* password = std::getenv("KAFKA_PASSWORD");  // NOLINT(concurrency-mt-unsafe)
        if (password != nullptr) config.sasl.password = password;
        return kurier::default_authenticator::mechanism(config);
    }
};

struct order_policies : kurier::default_policies {
    using partitioner = fast_lane_partitioner;
    using value_serializer = order_serializer;
    using interceptors = kurier::interceptor_chain<origin_stamp, delivery_counter>;
    using compressor = metered_lz4;
    using allocator = std::pmr::polymorphic_allocator<std::byte>;
    using authenticator = environment_authenticator;
};
using order_producer = kurier::basic_producer<order_policies>;

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 2) {
        std::cerr << "usage: own_policies HOST:PORT\n";
        return 2;
    }
    kurier::config config;
    config.set("bootstrap.servers", argv[1]);
    config.client_id = "shop";

    std::atomic<int> delivered = 0;
    std::atomic<std::int64_t> saved = 0;
    std::pmr::unsynchronized_pool_resource arena;
    order_producer producer{config,
                            {.compressor = metered_lz4{saved},
                             .allocator = &arena,
                             .interceptors = {origin_stamp{}, delivery_counter{&delivered}}}};

    kurier::error_code error;
    for (std::int64_t id = 0; id < 1000 && !error; ++id) {
        const std::string customer = (id % 100 == 0 ? "urgent/" : "regular/") + std::to_string(id % 7);
        error = producer.send({.topic = "orders", .key = customer, .value = order{id, 250}});
    }
    if (!error) error = producer.close(std::chrono::seconds{30});
    if (error) throw boost::system::system_error{error, producer.last_cause()};
    std::cout << delivered << " orders delivered, " << saved << " bytes saved\n";
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
