#pragma once

#include <cstddef>

#include <kurier/allocator.hpp>
#include <kurier/authenticator.hpp>
#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/detail/config/check_policies.hpp>
#include <kurier/interceptor.hpp>
#include <kurier/partitioner.hpp>
#include <kurier/serializer.hpp>
#include <kurier/threading.hpp>
#include <kurier/transport.hpp>

namespace kurier {

/// Derive from this and restate only what differs.
struct default_policies {
    using partitioner = runtime_partitioner;
    using compressor = no_compressor;
    using allocator = std::allocator<std::byte>;
    using key_serializer = bytes_serializer;
    using value_serializer = bytes_serializer;
    using interceptors = interceptor_chain<>;
    using transport = tcp_transport;
    using authenticator = default_authenticator;
    using threading = thread_safe;
};

/// The policies as objects. Pass one to a constructor to hand in those that have state: `{.allocator = &arena}`.
template <class Policies>
struct policy_set {
    static_assert(detail::check_policies<Policies>());

    typename Policies::partitioner partitioner = typename Policies::partitioner();
    typename Policies::compressor compressor = typename Policies::compressor();
    typename Policies::allocator allocator = typename Policies::allocator();
    typename Policies::key_serializer key_serializer = typename Policies::key_serializer();
    typename Policies::value_serializer value_serializer = typename Policies::value_serializer();
    typename Policies::interceptors interceptors = typename Policies::interceptors();
    typename Policies::transport transport = typename Policies::transport();
    typename Policies::authenticator authenticator = typename Policies::authenticator();
};

}  // namespace kurier
