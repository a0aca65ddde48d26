#pragma once

// A Kafka cluster without sockets or a clock: the bytes of a request go in, and the bytes of its reply come out.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <kurier/testing/detail/discovery_service.hpp>
#include <kurier/testing/detail/produce_service.hpp>
#include <kurier/testing/detail/topic_service.hpp>
#include <kurier/testing/detail/transaction_service.hpp>

namespace kurier::detail::mock {

struct response {
    std::vector<std::byte> frame{};  ///< With its size. Empty under acks=0.
    bool close = false;              ///< How a broker reports an error under acks=0.
};

class cluster_model {
public:
    /// Models with one cluster id and another `incarnation` give out the same producer ids, but other topic ids.
    explicit cluster_model(testing::cluster_options options, std::uint32_t incarnation = 0)
        : state(std::move(options), incarnation) {}
    cluster_model(const cluster_model&) = delete;
    cluster_model& operator=(const cluster_model&) = delete;
    ~cluster_model() = default;

    template <compressor Codec>
    void add_codec(Codec codec) {
        produce_.add_codec(std::move(codec));
    }

    void wipe() noexcept {
        state.wipe();
        coordinator.wipe();
    }

    /// `frame` is without its size, and must outlive the result. Nothing if the broker would close the connection.
    std::optional<request> decode(std::int32_t broker, byte_span frame) {
        return request_decoder::decode(state, broker, frame);
    }

    response serve(const request& context, timestamp now) {
        coordinator.advance(now);
        return std::visit([&](const auto& body) { return answer(context, body, now); }, context.body);
    }

    cluster_state state;
    transaction_coordinator coordinator{state};

private:
    response answer(const request& context, const produce_request& body, timestamp now) {
        produce_reply reply = produce_.serve(context, body, now);
        if (body.acks != 0) return encode(context, std::move(reply));
        const auto failed = [](const auto& partition) { return partition.error != broker_errc::none; };
        const auto any_failed = [&](const auto& topic) { return std::ranges::any_of(topic.partitions, failed); };
        return {.close = std::ranges::any_of(reply.topics, any_failed)};
    }

    template <class Body>
    response answer(const request& context, const Body& body, timestamp /*now*/) {
        if constexpr (requires { discovery_.serve(context, body); }) {
            return encode(context, discovery_.serve(context, body));
        } else if constexpr (requires { topics_.serve(context, body); }) {
            return encode(context, topics_.serve(context, body));
        } else {
            return encode(context, transactions_.serve(context, body));
        }
    }

    template <class Reply>
    response encode(const request& context, Reply reply) {
        std::int16_t version = context.summary.version;
        if constexpr (std::is_same_v<Reply, api_versions_reply>) {
            if (reply.error == broker_errc::unsupported_version) version = 0;
        }
        reply.throttle_ms = context.throttle_ms;
        write_reply(buffer_, version, context.correlation_id, reply);
        return {buffer_.flatten()};
    }

    discovery_service discovery_{state};
    topic_service topics_{state};
    produce_service produce_{state, coordinator};
    transaction_service transactions_{state, coordinator};
    frame_buffer buffer_;
};

}  // namespace kurier::detail::mock
