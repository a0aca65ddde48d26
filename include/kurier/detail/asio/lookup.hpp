#pragma once

#include <netdb.h>

#include <boost/asio/ip/tcp.hpp>
#include <cstring>
#include <memory>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/asio/mailbox.hpp>
#include <kurier/detail/config/address.hpp>
#include <kurier/detail/util/start_thread.hpp>

namespace kurier::detail {

struct lookup_result {
    std::vector<boost::asio::ip::tcp::endpoint> addresses;
    std::string problem;  ///< If there are none.
};

/// With `numeric_only` it does not block, and finds nothing for a name.
inline lookup_result look_up(const std::string& host, std::uint16_t port, bool numeric_only) {
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    hints.ai_flags = AI_NUMERICSERV | (numeric_only ? AI_NUMERICHOST : 0);
    addrinfo* first = nullptr;
    if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first); error != 0) {
        return {{}, "the name could not be resolved: " + std::string{::gai_strerror(error)}};
    }
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, ::freeaddrinfo};
    lookup_result found{{}, "the name has no address"};
    for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
        if (each->ai_family == AF_INET || each->ai_family == AF_INET6)
            std::memcpy(found.addresses.emplace_back().data(), each->ai_addr, each->ai_addrlen);
    }
    return found;
}

/// Posts `done(lookup_result)` to `box`. A name is looked up on a thread of its own, which nobody waits for, since a
/// look-up cannot be cancelled.
template <class Done>
void look_up_soon(const address& wanted, const std::shared_ptr<mailbox>& box, Done done) {
    const auto resolve = [wanted, box, done](bool numeric_only) {
        lookup_result found = look_up(wanted.host, wanted.port, numeric_only);
        if (numeric_only && found.addresses.empty()) return false;
        if (!box->post_serial([done, found = std::move(found)]() mutable { done(std::move(found)); }))
            throw std::bad_alloc{};
        return true;
    };
    if (resolve(true)) return;
    start_thread("kurier-lookup", [resolve] { invoke_noexcept([&] { resolve(false); }); }).detach();
}

}  // namespace kurier::detail
