#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <tuple>
#include <utility>

#include <kurier/authenticator.hpp>
#include <kurier/detail/config/policy_traits.hpp>

namespace kurier {

/// An authenticator that can say whether the settings are for it.
template <class T>
concept chained_authenticator = authenticator<T> && requires(T policy, const config& settings) {
    { policy.handles(settings) } -> std::convertible_to<bool>;
};

/// The `authenticator` policy made of several: the first that `handles` the settings, or else `default_authenticator`.
template <chained_authenticator... Authenticators>
class authenticator_chain {
public:
    authenticator_chain() = default;

    authenticator_chain(Authenticators... each)
        requires(sizeof...(Authenticators) > 0)
        : authenticators_(std::move(each)...) {}

    /// Configures those that have `configure`.
    void configure(const config& settings) {
        std::apply([&](auto&... one) { (detail::configure(one, settings), ...); }, authenticators_);
    }

    bool handles(const config& settings) {
        return std::apply([&](auto&... one) { return (one.handles(settings) || ...); }, authenticators_);
    }

    /// As the `authenticator` concept says.
    std::unique_ptr<sasl_mechanism> mechanism(const config& settings) { return mechanism_from<0>(settings); }

private:
    template <std::size_t First>
    std::unique_ptr<sasl_mechanism> mechanism_from(const config& settings) {
        if constexpr (First == sizeof...(Authenticators)) {
            return default_authenticator::mechanism(settings);
        } else {
            auto& one = std::get<First>(authenticators_);
            if (one.handles(settings)) return one.mechanism(settings);
            return mechanism_from<First + 1>(settings);
        }
    }

    std::tuple<Authenticators...> authenticators_;
};

}  // namespace kurier
