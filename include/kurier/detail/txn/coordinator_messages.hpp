#pragma once

// Writes the requests for transaction and group coordinators, and finds the error in their replies.

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/buffer/producer_identity.hpp>
#include <kurier/detail/requests/described_cluster.hpp>
#include <kurier/detail/wire/error_traits.hpp>
#include <kurier/detail/wire/transaction_messages.hpp>
#include <kurier/topic_partition.hpp>
#include <kurier/transaction.hpp>

namespace kurier::detail {

template <class Topic>
Topic& entry_for(std::vector<Topic>& topics, const std::string& name) {
    for (Topic& each : topics) {
        if (each.name == name) return each;
    }
    return topics.emplace_back(Topic{name});
}

inline add_partitions_to_txn_request add_partitions_request(std::string_view transactional_id,
                                                            producer_identity producer,
                                                            std::span<const topic_partition> partitions) {
    add_partitions_to_txn_request request{std::string{transactional_id}, producer.id, producer.epoch};
    for (const topic_partition& each : partitions)
        entry_for(request.topics, each.topic).partitions.push_back(each.partition);
    return request;
}

inline txn_offset_commit_request commit_offsets_request(std::string_view transactional_id, producer_identity producer,
                                                        const group_metadata& group,
                                                        std::span<const partition_offset> offsets) {
    txn_offset_commit_request request{std::string{transactional_id},
                                      group.group_id,
                                      producer.id,
                                      producer.epoch,
                                      group.generation_id,
                                      group.member_id,
                                      group.group_instance_id};
    for (const partition_offset& each : offsets) {
        entry_for(request.topics, each.topic)
            .partitions.push_back({each.partition, each.offset, each.leader_epoch.value_or(-1), each.metadata});
    }
    return request;
}

inline std::optional<node> coordinator_in(const find_coordinator_reply& reply) {
    if (reply.coordinators.empty()) return node_from({reply.node, reply.host, reply.port});
    const found_coordinator& found = reply.coordinators.front();
    return node_from({found.node, found.host, found.port});
}

/// Of the errors of several partitions, the one that decides what to do.
inline broker_errc deciding_error(const std::vector<topic_errors>& topics) {
    const auto weight = [](broker_errc error) {
        if (error == broker_errc::none) return 0;
        if (error == broker_errc::operation_not_attempted) return 1;
        return traits_of(error).retry ? 2 : 3;
    };
    broker_errc worst = topics.empty() ? broker_errc::unknown_server_error : broker_errc::none;
    for (const topic_errors& topic : topics) {
        for (const partition_error& each : topic.partitions) {
            if (weight(each.error) > weight(worst)) worst = each.error;
        }
    }
    return worst;
}

inline broker_errc error_in(const find_coordinator_reply& reply) {
    const broker_errc error = reply.coordinators.empty() ? reply.error : reply.coordinators.front().error;
    return error == broker_errc::none && !coordinator_in(reply) ? broker_errc::coordinator_not_available : error;
}

template <class Reply>
broker_errc error_in(const Reply& reply) {
    if constexpr (requires { reply.topics; }) {
        return deciding_error(reply.topics);
    } else {
        return reply.error;
    }
}

}  // namespace kurier::detail
