#pragma once

#include <memory>
#include <optional>

#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/util/poll_context.hpp>
#include <kurier/new_topic.hpp>

namespace kurier::detail {

class network_client;

/// What the poll loop knows of `topic_creator`. Only `create_topic` names the function that makes one, so other
/// programs generate no code for it. Once its call is made, it belongs to the I/O side.
class topic_creation {
public:
    virtual ~topic_creation() = default;
    virtual void poll(network_client& client, poll_context& timing) = 0;

    std::optional<failure> result;  ///< Nothing while it goes on.
    shared_text last_error;
};

std::shared_ptr<topic_creation> make_topic_creator(new_topic topic);

}  // namespace kurier::detail
