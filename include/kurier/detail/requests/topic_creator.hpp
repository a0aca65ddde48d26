#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/net/network_client.hpp>
#include <kurier/detail/requests/described_cluster.hpp>
#include <kurier/detail/requests/topic_creation.hpp>
#include <kurier/detail/wire/create_topics_messages.hpp>
#include <kurier/detail/wire/topic_name.hpp>

namespace kurier::detail {

/// Creates one topic: it asks any broker who the controller is, and then asks that. After an error that may pass, it
/// starts again.
class topic_creator final : public topic_creation, public std::enable_shared_from_this<topic_creator> {
public:
    explicit topic_creator(new_topic topic) : topic_(std::move(topic)) {
        if (failure fault = check(topic_)) result = std::move(fault);
    }

    void poll(network_client& client, poll_context& timing) override {
        if (result || asking_controller_ || !timing.reached(not_before_)) return;
        if (controller_) {
            reach_controller(client, timing);
        } else if (session* const broker = client.any_broker(timing)) {
            find_controller(*broker, client.context(), timing);
        }
    }

private:
    // What the wire could not carry, or would take for "the default". The broker judges the rest.
    static failure check(const new_topic& topic) {
        if (!valid_topic_name(topic.name))
            return because(errc::invalid_topic, "the topic is \"" + printable(topic.name) + '"');
        if (topic.partitions.value_or(1) < 1 || topic.partitions > most_partitions)
            return because(broker_errc::invalid_partitions,
                           "a topic has 1 to " + std::to_string(most_partitions) + " partitions");
        if (topic.replication_factor.value_or(1) < 1 || topic.replication_factor > INT16_MAX)
            return because(broker_errc::invalid_replication_factor, "the replication factor is 1 to 32767");
        for (const auto& [name, value] : topic.settings) {
            if (std::max(name.size(), value.size()) > INT16_MAX)
                return because(broker_errc::invalid_config,
                               "the setting " + printable(name) + " is longer than 32767 bytes");
        }
        return {};
    }

    void find_controller(session& broker, session_context& context, poll_context& timing) {
        metadata_request request;
        request.topics.emplace();
        not_before_ = timing.now() + stall_timeout;  // If this broker has stalled by then, another is asked.
        timing.wake_by(not_before_);
        broker.connection.ask<metadata_reply>(
            request, broker.version(metadata_api).value_or(metadata_api.min), timing.now(),
            [self = shared_from_this(), &context](const metadata_reply* reply, const failure& why, time_point now) {
                if (self->controller_) return;
                if (reply == nullptr) {
                    self->start_over(why.cause, context, now);
                } else {
                    self->on_metadata(*reply, context, now);
                }
            });
    }

    void on_metadata(const metadata_reply& reply, session_context& context, time_point now) {
        const auto found = std::ranges::find(reply.brokers, reply.controller, &broker_address::id);
        if (found != reply.brokers.end()) controller_ = node_from(*found);
        if (!controller_) {
            start_over(share("the cluster has no controller"), context, now);
            return;
        }
        broker_count_ = reply.brokers.size();
        not_before_ = at_once;
        found_at_ = now;
    }

    void reach_controller(network_client& client, poll_context& timing) {
        session* const open = client.session_to(*controller_);
        if (open != nullptr && open->can_send(timing.now())) {
            ask_controller(*open, client.context(), timing.now());
        } else if (timing.reached(found_at_ + stall_timeout)) {  // It may be the controller no more.
            const shared_text cause = share("the controller, " + to_string(*controller_) + ", cannot be reached");
            start_over(cause, client.context(), timing.now());
            timing.wake_by(not_before_);
        } else if (open == nullptr) {
            client.connect(*controller_, timing);
        }
    }

    void ask_controller(session& controller, session_context& context, time_point now) {
        const std::optional<std::int16_t> version = controller.version(create_topics_api);
        if (!version) {
            result = because(errc::unsupported_broker, to_string(*controller_) + " offers no version of CreateTopics");
            return;
        }
        controller.connection.ask<create_topics_reply>(
            request_for(*version, context.settings), *version, now,
            [self = shared_from_this(), &context](const create_topics_reply* reply, const failure& why,
                                                  time_point later) {
                if (reply == nullptr) {
                    self->maybe_created_ = true;
                    self->start_over(why.cause, context, later);
                } else {
                    self->on_reply(*reply, context, later);
                }
            });
        asking_controller_ = true;
    }

    create_topics_request request_for(std::int16_t version, const config& settings) const {
        const bool has_defaults = version >= first_create_topics_with_defaults;
        const auto usual_replicas = static_cast<std::int32_t>(std::min<std::size_t>(broker_count_, 3));
        creatable_topic wanted{.name = topic_.name,
                               .partitions = topic_.partitions.value_or(has_defaults ? -1 : 1),
                               .replication_factor = static_cast<std::int16_t>(
                                   topic_.replication_factor.value_or(has_defaults ? -1 : usual_replicas))};
        for (const auto& [name, value] : topic_.settings) wanted.settings.push_back({name, value});
        // The broker must give up before its connection is given up.
        const std::int64_t timeout_ms = std::clamp<std::int64_t>(settings.request_timeout.count() / 2, 1, INT32_MAX);
        return {{std::move(wanted)}, static_cast<std::int32_t>(timeout_ms)};
    }

    void on_reply(const create_topics_reply& reply, session_context& context, time_point now) {
        using enum broker_errc;
        const std::string from = to_string(*controller_) + " answered CreateTopics for " + topic_.name;
        const auto own = std::ranges::find(reply.topics, topic_.name, &created_topic::name);
        if (own == reply.topics.end()) {
            result = because(errc::malformed_reply, from + " without that topic");
        } else if (own->error == none) {
            result.emplace();
        } else if (own->error == not_controller || own->error == request_timed_out ||
                   own->error == throttling_quota_exceeded) {
            maybe_created_ = maybe_created_ || own->error == request_timed_out;
            start_over(share(from + " with " + describe(own->error, own->message)), context, now);
        } else {
            const bool maybe_ours = maybe_created_ && own->error == topic_already_exists;
            result =
                because(own->error, from + " with " + describe(own->error, own->message) +
                                        (maybe_ours ? "; an earlier attempt of this call may have created it" : ""));
        }
    }

    void start_over(shared_text cause, session_context& context, time_point now) noexcept {
        last_error = std::move(cause);
        controller_.reset();
        asking_controller_ = false;
        const backoff wait{context.settings.retry_backoff, context.settings.retry_backoff_max};
        not_before_ = wait.after_failures(now, ++failures_, context.random);
    }

    const new_topic topic_;
    std::optional<node> controller_;
    std::size_t broker_count_ = 0;
    time_point found_at_{};
    time_point not_before_ = at_once;
    std::uint32_t failures_ = 0;
    bool asking_controller_ = false;
    bool maybe_created_ = false;
};

}  // namespace kurier::detail
