#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <kurier/time.hpp>

namespace kurier::detail {

using http_fields = std::vector<std::pair<std::string, std::string>>;

/// Whom to trust, and who to be. With no authority, the system's roots are trusted.
struct https_credentials {
    std::string ca_pem{};
    std::string ca_directory{};
    std::string identity_pem{};  ///< A certificate, its chain and its key.
    std::string key_password{};  ///< If that key is encrypted.
    bool verify_certificate = true;
    bool verify_host = true;
};

struct basic_credentials {
    std::string user{};
    std::string password{};
};

struct http_request {
    std::string method = "GET";
    std::string url{};
    http_fields headers{};
    std::string body{};
    https_credentials tls{};
    std::chrono::milliseconds connect_timeout{5'000};
    std::chrono::milliseconds timeout{15'000};  ///< For all of it.
    std::size_t max_reply_bytes = std::size_t{1} << 20;
    std::optional<basic_credentials> basic{};
};

struct http_reply {
    int status = 0;
    std::string body{};
    std::optional<timestamp> date{};  ///< The server's clock.

    bool ok() const noexcept { return status >= 200 && status < 300; }

    /// Whether the same request may well work later.
    bool temporary() const noexcept {
        return status == 408 || status == 425 || status == 429 || (status >= 500 && status != 501 && status != 505);
    }
};

/// A service gave no answer, or none of use. The text holds no secret.
class service_error : public std::runtime_error {
public:
    explicit service_error(const std::string& reason, bool is_temporary = false, int http_status = 0)
        : std::runtime_error(reason), temporary_(is_temporary), status_(http_status) {}

    bool temporary() const noexcept { return temporary_; }

    /// That of the service's refusal, or 0.
    int status() const noexcept { return status_; }

private:
    bool temporary_;
    int status_;
};

class http_client {
public:
    virtual ~http_client() = default;

    /// Waits for the reply, whatever its status, or throws `service_error`. No redirect is followed.
    virtual http_reply send(const http_request& request) = 0;
};

}  // namespace kurier::detail
