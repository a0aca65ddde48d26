#pragma once

// A request as a broker sees it: decoded, described, and perhaps marked to fail.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include <kurier/detail/wire/create_topics_messages.hpp>
#include <kurier/detail/wire/metadata_messages.hpp>
#include <kurier/detail/wire/produce_messages.hpp>
#include <kurier/detail/wire/session_messages.hpp>
#include <kurier/detail/wire/transaction_messages.hpp>
#include <kurier/testing/detail/cluster_state.hpp>

namespace kurier::detail::mock {

/// An error to answer with, in place of the true answer.
struct injected_error {
    broker_errc error = broker_errc::none;
    bool after_applying = false;
    std::optional<std::string> topic{};  ///< With `partition`, spares the other parts of the request.
    std::optional<std::int32_t> partition{};

    /// The result of `apply`, which is not called if the error comes first.
    template <class Apply>
    broker_errc around(Apply apply) const {
        if (error == broker_errc::none) return apply();
        if (after_applying) apply();
        return error;
    }

    /// The same, for the part of a request that is about one partition, or with index -1 one topic.
    template <class Apply>
    broker_errc around(std::string_view name, std::int32_t index, Apply apply) const {
        const bool spared = (topic && *topic != name) || (partition && index >= 0 && *partition != index);
        return spared ? apply() : around(apply);
    }
};

/// It borrows from the bytes that it was decoded from.
struct request {
    testing::received_request summary{};
    std::int32_t correlation_id = 0;
    std::variant<api_versions_request, metadata_request, produce_request, find_coordinator_request,
                 init_producer_id_request, add_partitions_to_txn_request, add_offsets_to_txn_request,
                 txn_offset_commit_request, end_txn_request, create_topics_request>
        body{};
    injected_error injected{};
    std::int32_t throttle_ms = 0;
};

inline bool names_topics_by_id(const testing::received_request& produce) noexcept { return produce.version >= 13; }

class request_decoder {
public:
    /// `frame` is without its size. Nothing if the broker would close the connection on it.
    static std::optional<request> decode(cluster_state& cluster, std::int32_t broker, byte_span frame) {
        byte_reader in{frame};
        request_header header;
        message_reader{in, 0, false}(header);
        const api_range* served = cluster.broker(broker).versions_of(header.key);
        if (!in.ok() || served == nullptr) return std::nullopt;

        request decoded{.summary = {.api = static_cast<testing::api_key>(header.key),
                                    .version = header.version,
                                    .broker = broker,
                                    .client_id = header.client_id.value_or(""),
                                    .size_bytes = frame.size()},
                        .correlation_id = header.correlation_id};
        const bool usable = header.version >= served->min && header.version <= served->max
                                ? request_decoder{cluster, decoded}.read_body(in.rest(), decoded.body)
                                : header.key == api_versions_api.key;
        return usable ? std::optional{std::move(decoded)} : std::nullopt;
    }

private:
    request_decoder(const cluster_state& cluster, request& decoded) : cluster_(&cluster), summary_(&decoded.summary) {}

    template <class... Bodies>
    bool read_body(byte_span bytes, std::variant<Bodies...>& body) {
        const auto key = static_cast<std::int16_t>(summary_->api);
        return ((Bodies::kind.key == key && read_as(bytes, body.template emplace<Bodies>())) || ...);
    }

    template <class Body>
    bool read_as(byte_span bytes, Body& body) {
        if (!read_request(bytes, summary_->version, body)) return false;
        if constexpr (requires { body.topics; }) list_targets(body);
        return true;
    }

    void list_targets(const metadata_request& body) {
        if (!body.topics) return;
        for (const auto& topic : *body.topics) summary_->targets.push_back({topic.name});
    }

    void list_targets(const create_topics_request& body) {
        for (const auto& topic : body.topics) summary_->targets.push_back({topic.name});
    }

    void list_targets(const produce_request& body) {
        for (const auto& topic : body.topics) {
            const std::string name{names_topics_by_id(*summary_) ? cluster_->name_of(topic.id) : topic.name};
            for (const auto& partition : topic.partitions) {
                const byte_span batch = partition.records.body;
                byte_reader count{batch};
                count.take(batch_header_bytes - sizeof(std::int32_t));
                summary_->targets.push_back({name, partition.index, count.big<std::int32_t>(), batch.size()});
            }
        }
    }

    void list_targets(const add_partitions_to_txn_request& body) {
        for (const auto& topic : body.topics) {
            for (const std::int32_t index : topic.partitions) summary_->targets.push_back({topic.name, index});
        }
    }

    void list_targets(const txn_offset_commit_request& body) {
        for (const auto& topic : body.topics) {
            for (const auto& partition : topic.partitions) summary_->targets.push_back({topic.name, partition.index});
        }
    }

    const cluster_state* cluster_;
    testing::received_request* summary_;
};

}  // namespace kurier::detail::mock
