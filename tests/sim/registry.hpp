#pragma once

#include <memory>
#include <string>
#include <utility>

#include <kurier/detail/registry/any_schema.ipp>

#include "failing_new.hpp"
#include "scenario.hpp"
#include "world.hpp"

// A schema registry that is slow, is down or refuses, and a serializer for keys that uses it.

namespace sim {

class registry final : public kurier::detail::id_source {
public:
    registry(world& in, const scenario& plan) : world_(in), plan_(plan) {}

    /// What goes before the keys of a topic.
    static std::string prefix_for(const std::string& topic) { return "id of " + topic + ' '; }

    void ask(const std::string& topic, receiver receive) override {
        const own_code outside;
        world_.note("schema asked", topic);
        world_.in(world_.dice.up_to(world_.calm ? 1ms : plan_.registry_delay),
                  [given = answer_for(topic), receive = std::move(receive)] {
                      const own_code still_outside;
                      receive(given);
                  });
    }

private:
    kurier::detail::id_answer answer_for(const std::string& topic) {
        using kurier::detail::because;
        if (world_.calm || !world_.dice.percent(plan_.rates.registry_fault)) return {{.prefix = prefix_for(topic)}};
        if (plan_.hostile() && world_.dice.percent(30))
            return {.failed = because(kurier::errc::schema_incompatible, "refused")};
        return {.failed = because(kurier::errc::connection_failed, "down"), .temporary = true};
    }

    world& world_;
    const scenario& plan_;
};

/// Without a `source` it changes nothing, so that one instantiation serves all runs.
struct optional_schema {
    using value_type = kurier::bytes_view;

    void configure(const kurier::config& /*settings*/, kurier::serializer_setup& setup) {
        on = source != nullptr;
        if (on) schema.attach(std::move(source), setup);
    }

    kurier::bytes_view serialize(kurier::bytes_view key, kurier::send_context& context) const {
        if (on && key) schema.add_id(context);
        return key;
    }

    std::unique_ptr<registry> source{};
    bool on = false;
    kurier::detail::any_schema schema{nullptr};
};

}  // namespace sim
