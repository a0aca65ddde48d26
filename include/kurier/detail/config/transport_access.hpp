#pragma once

#include <memory>

namespace kurier::detail {

class stream_factory;

struct transport_access {
    /// What makes the streams of a transport that has been configured, or null for plain TCP.
    template <class Transport>
    static auto streams(const Transport& transport) noexcept -> decltype(transport.streams()) {
        return transport.streams();
    }
};

}  // namespace kurier::detail
