#pragma once

#include <memory>

#include <kurier/detail/config/store_reader.hpp>

namespace kurier::detail {

class stream_factory;

struct transport_access {
    /// What makes the streams of a transport that has been configured, or null for plain TCP.
    template <class Transport>
    static auto streams(const Transport& transport) noexcept -> decltype(transport.streams()) {
        return transport.streams();
    }

    /// Null for a transport without TLS, whose program does not link OpenSSL. One that wraps another calls it `inner_`.
    template <class Transport>
    static constexpr store_reader store_reader_of() noexcept {
        if constexpr (requires { &Transport::read_store; }) {
            return &Transport::read_store;
        } else if constexpr (requires { &Transport::inner_; }) {
            return store_reader_of<decltype(Transport::inner_)>();
        } else {
            return nullptr;
        }
    }
};

}  // namespace kurier::detail
