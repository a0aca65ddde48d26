#pragma once

#include <memory>

namespace kurier::detail {

class stream_factory;

struct transport_access {
    /// What makes the streams of a transport that has been configured, or null for plain TCP.
    template <class Transport>
    static std::shared_ptr<stream_factory> streams(const Transport& transport) noexcept {
        return transport.streams();
    }
};

}  // namespace kurier::detail
