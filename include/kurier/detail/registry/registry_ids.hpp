#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/buffer/schema_ids.hpp>
#include <kurier/detail/registry/framed_payload.hpp>
#include <kurier/detail/registry/id_requests.hpp>

namespace kurier::detail {

/// The ids of a producer's schema for keys, and of that for values.
class registry_ids final : public schema_ids {
public:
    /// Returns where the schema's frames will be. Throws `config_error` if there is one already.
    std::shared_ptr<const frame_table> add(bool for_key, std::unique_ptr<id_source> source) {
        std::optional<id_requests>& requests = for_key ? keys_ : values_;
        if (requests) throw config_error{"a producer has at most one schema for keys, and one for values"};
        return requests.emplace(for_key ? key_id : value_id, std::move(source)).frames();
    }

    id_set await(locked& state, topic_state& topic, id_set lacked) override {
        id_set unknown = 0;
        each_unknown(topic.name, lacked, [&](id_requests& requests, id_set which) {
            requests.await(state, topic);
            unknown |= which;
        });
        return unknown;
    }

    std::string with_ids(std::string_view topic, byte_span payload, id_set lacked) const override {
        const auto frame_in = [&](const std::optional<id_requests>& requests, id_set which) {
            const schema_frame* const frame =
                (lacked & which) != 0 && requests ? requests->frames()->find(topic) : nullptr;
            BOOST_ASSERT(frame != nullptr || !requests || (lacked & which) == 0);
            return frame;
        };
        return framed_payload(payload, frame_in(keys_, key_id), frame_in(values_, value_id));
    }

    std::shared_ptr<const schema_call> resolve(locked& state, std::string_view topic, id_set which) override {
        const auto call = std::make_shared<schema_call>();
        each_unknown(topic, which, [&](id_requests& requests, id_set /*one*/) { requests.await(state, topic, call); });
        return call;
    }

    void poll(shared_state& shared, poll_context& timing) noexcept override {
        if (keys_) keys_->poll(shared, timing);
        if (values_) values_->poll(shared, timing);
    }

    bool busy() const noexcept override { return (keys_ && keys_->busy()) || (values_ && values_->busy()); }

    void stop() noexcept override {
        if (keys_) keys_->stop();
        if (values_) values_->stop();
    }

private:
    template <class Visit>
    void each_unknown(std::string_view topic, id_set among, Visit visit) {
        const auto consider = [&](std::optional<id_requests>& requests, id_set which) {
            if ((among & which) != 0 && requests && requests->frames()->find(topic) == nullptr) visit(*requests, which);
        };
        consider(keys_, key_id);
        consider(values_, value_id);
    }

    std::optional<id_requests> keys_;
    std::optional<id_requests> values_;
};

}  // namespace kurier::detail
