#pragma once

// The optional members of policies.

#include <kurier/config_fields.hpp>
#include <kurier/delivery.hpp>
#include <kurier/error.hpp>
#include <kurier/send_context.hpp>
#include <kurier/serializer_setup.hpp>

namespace kurier::detail {

template <class T, class Record>
concept sees_sends = requires(T policy, Record& item, send_context& context) { policy.on_send(item, context); };

template <class T>
concept sees_outcomes =
    requires(T policy, error_code error, const delivery& outcome) { policy.on_outcome(error, outcome); };

template <class T>
concept takes_setup =
    requires(T policy, const config& settings, serializer_setup& setup) { policy.configure(settings, setup); };

template <class Policies>
concept uses_schemas =
    takes_setup<typename Policies::key_serializer> || takes_setup<typename Policies::value_serializer>;

template <class T>
void configure(T& policy, const config& settings) {
    if constexpr (requires { policy.configure(settings); }) policy.configure(settings);
}

}  // namespace kurier::detail
