#pragma once

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/wire/create_topics_messages.hpp>
#include <kurier/testing/detail/cluster_state.hpp>
#include <kurier/testing/detail/request.hpp>

// Serves CreateTopics.

namespace kurier::detail::mock {

class topic_service {
public:
    explicit topic_service(cluster_state& cluster) noexcept : cluster_(&cluster) {}

    create_topics_reply serve(const request& context, const create_topics_request& body) {
        create_topics_reply reply;
        for (const creatable_topic& wanted : body.topics) {
            created_topic& made = reply.topics.emplace_back(created_topic{.name = wanted.name});
            made.error = context.injected.around(wanted.name, -1, [&] {
                testing::topic_options options = cluster_->options.topic_defaults;
                const broker_errc error = check(context.summary, wanted, options, made.message);
                if (error == broker_errc::none && !body.validate_only) create(wanted, options, made);
                return error;
            });
        }
        return reply;
    }

private:
    void create(const creatable_topic& wanted, const testing::topic_options& options, created_topic& made) {
        cluster_->create_topic(wanted.name, options);
        made.id = cluster_->topic(wanted.name).id;
        made.partitions = options.partitions;
        made.replication_factor = static_cast<std::int16_t>(std::min(cluster_->options.brokers, 3));
    }

    broker_errc check(const testing::received_request& from, const creatable_topic& wanted,
                      testing::topic_options& options, std::optional<std::string>& message) const {
        constexpr std::int32_t most_partitions_at_once = 10'000;
        const auto refusal = [&message](broker_errc error, std::string words) {
            message = std::move(words);
            return error;
        };
        const auto in_range = [&from](std::int32_t given, std::int32_t most) {
            return (given >= 1 && given <= most) || (given == -1 && from.version >= first_create_topics_with_defaults);
        };
        if (cluster_->options.controller.value_or(from.broker) != from.broker) return broker_errc::not_controller;
        if (cluster_->denied_topics.contains(wanted.name)) return broker_errc::topic_authorization_failed;
        if (!legal_topic_name(wanted.name)) return broker_errc::invalid_topic_exception;
        if (cluster_->find_topic(wanted.name) != nullptr) return broker_errc::topic_already_exists;
        if (!wanted.assignments.empty())
            return refusal(broker_errc::invalid_replica_assignment, "mock_cluster places replicas itself");
        if (!in_range(wanted.partitions, INT32_MAX)) return broker_errc::invalid_partitions;
        if (wanted.partitions > most_partitions_at_once)
            return refusal(broker_errc::policy_violation, "too many partitions");
        if (!in_range(wanted.replication_factor, cluster_->options.brokers))
            return refusal(broker_errc::invalid_replication_factor,
                           "there are " + std::to_string(cluster_->options.brokers) + " brokers");

        if (wanted.partitions > 0) options.partitions = wanted.partitions;
        for (const topic_setting& each : wanted.settings) {
            if (!each.value || !apply(each.name, *each.value, options))
                return refusal(broker_errc::invalid_config, "bad value for " + each.name);
        }
        return broker_errc::none;
    }

    // The settings that `topic_options` has no field for change nothing.
    static bool apply(std::string_view name, std::string_view value, testing::topic_options& to) {
        std::int64_t number = -1;
        const char* const end = value.data() + value.size();
        const bool is_number = std::from_chars(value.data(), end, number).ptr == end && number >= 0;

        if (name == "cleanup.policy") {
            to.compacted = value.find("compact") != std::string_view::npos;
            return to.compacted || value == "delete";
        }
        if (name == "message.timestamp.type") {
            to.log_append_time = value == "LogAppendTime";
            return to.log_append_time || value == "CreateTime";
        }
        if (name == "max.message.bytes") {
            to.max_message_bytes = static_cast<std::size_t>(number);
        } else if (name == "message.timestamp.before.max.ms") {
            to.timestamp_before_max = std::chrono::milliseconds{number};
        } else if (name == "message.timestamp.after.max.ms") {
            to.timestamp_after_max = std::chrono::milliseconds{number};
        } else {
            return true;
        }
        return is_number;
    }

    cluster_state* cluster_;
};

}  // namespace kurier::detail::mock
