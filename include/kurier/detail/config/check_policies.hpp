#pragma once

#include <cstdint>
#include <memory>

#include <kurier/allocator.hpp>
#include <kurier/authenticator.hpp>
#include <kurier/compressor.hpp>
#include <kurier/config_fields.hpp>
#include <kurier/interceptor.hpp>
#include <kurier/partitioner.hpp>
#include <kurier/serializer.hpp>
#include <kurier/threading.hpp>
#include <kurier/transport.hpp>

namespace kurier {
struct default_policies;
}

namespace kurier::detail {

template <class T, class Record>
inline constexpr bool intercepts = interceptor<T, Record>;

template <class... Each, class Record>
inline constexpr bool intercepts<interceptor_chain<Each...>, Record> =
    std::conjunction_v<std::bool_constant<intercepts<Each, Record>>...>;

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
    static_assert(transport<typename P::transport>,
                  "kurier: a transport is tcp_transport, one from <kurier/tls.hpp>, or "
                  "connector_transport<YourConnector> from <kurier/connector.hpp>");
    static_assert(
        authenticator<typename P::authenticator>,
        "kurier: an authenticator needs std::unique_ptr<kurier::sasl_mechanism> mechanism(const kurier::config&)");
    static_assert(threading<typename P::threading>, "kurier: threading is thread_safe or single_threaded");
    return true;
}

}  // namespace kurier::detail
