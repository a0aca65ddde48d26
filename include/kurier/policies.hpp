#pragma once

#include <concepts>
#include <cstddef>
#include <memory>

#include <kurier/authenticator.hpp>
#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>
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

/// The `allocator` policy: any standard Allocator. All memory for records, batches and callbacks comes from it. It is
/// called under the producer's lock, so it needs none of its own.
template <class T>
concept allocator = std::copy_constructible<T> && requires(T policy, std::size_t count) {
    typename T::value_type;
    policy.deallocate(policy.allocate(count), count);
};

namespace detail {

template <class Policies>
using record_of =
    basic_record<typename Policies::key_serializer::value_type, typename Policies::value_serializer::value_type>;

template <class P>
constexpr bool check_policies() {
    static_assert(std::derived_from<P, default_policies>, "kurier: derive your policies from kurier::default_policies");
    static_assert(partitioner<typename P::partitioner>,
                  "kurier: a partitioner needs std::int32_t partition(const kurier::partition_context&)");
    static_assert(compressor<typename P::compressor>,
                  "kurier: a compressor is copyable and has type(), bound(), compress() and decompress(), as in "
                  "<kurier/compressor.hpp>");
    static_assert(allocator<typename P::allocator>,
                  "kurier: an allocator needs value_type, allocate() and deallocate()");
    static_assert(serializer<typename P::key_serializer> && serializer<typename P::value_serializer>,
                  "kurier: a serializer needs value_type and kurier::bytes_view serialize(const value_type&, "
                  "kurier::send_context&)");
    static_assert(intercepts<typename P::interceptors, record_of<P>>,
                  "kurier: an interceptor needs on_send(record_type&, kurier::send_context&) or "
                  "on_outcome(kurier::error_code, const kurier::delivery&)");
    static_assert(transport<typename P::transport>, "kurier: transport is tcp_transport or one from <kurier/tls.hpp>");
    static_assert(
        authenticator<typename P::authenticator>,
        "kurier: an authenticator needs std::unique_ptr<kurier::sasl_mechanism> mechanism(const kurier::config&)");
    static_assert(threading<typename P::threading>, "kurier: threading is thread_safe or single_threaded");
    return true;
}

}  // namespace detail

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
