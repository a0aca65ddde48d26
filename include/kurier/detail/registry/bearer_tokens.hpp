#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include <kurier/detail/registry/lookup_error.hpp>
#include <kurier/detail/sign_in/fetch_io.hpp>
#include <kurier/sasl/oauth_token.hpp>

namespace kurier::detail {

/// The token for the registry, which is kept for four fifths of its life. Any thread may ask; one fetches at a time.
class bearer_tokens {
public:
    /// Throws `service_error` or `config_error`.
    using source = std::function<oauth_token(fetch_io&)>;

    explicit bearer_tokens(source fetch) noexcept : fetch_(std::move(fetch)) {}

    /// `refused` is one that the registry did not take. Throws `lookup_error`.
    std::string get(fetch_io& io, const std::string& refused = {}) {
        const std::lock_guard lock{mutex_};
        // If the next token is refused too, the fault lies elsewhere, and the token service is spared for a while.
        if (!refused.empty() && token_ == refused && io.now() >= replace_from_) {
            token_.clear();
            replace_from_ = io.now() + std::chrono::seconds{30};
        }
        if (!token_.empty() && io.now() < renew_at_) return token_;
        try {
            renew(io);
        } catch (const service_error& error) {
            if (token_.empty() || io.now() >= expires_at_) fail(code_of(error), error.what());
        } catch (const config_error& error) {
            fail(errc::schema_registry_failed, error.what());
        }
        return token_;
    }

private:
    static errc code_of(const service_error& error) noexcept {
        if (error.temporary()) return errc::connection_failed;
        const bool denied = error.status() == 400 || error.status() == 401 || error.status() == 403;
        return denied ? errc::schema_registry_denied : errc::schema_registry_failed;
    }

    [[noreturn]] static void fail(errc code, const char* words) {
        throw lookup_error{code, std::string{"no token for the schema registry: "} + words};
    }

    void renew(fetch_io& io) {
        const timestamp now = io.now();
        oauth_token token = fetch_(io);
        token_ = std::move(token.value);
        expires_at_ = std::chrono::floor<timestamp::duration>(token.expires_at);
        renew_at_ = expires_at_ - (expires_at_ - now) / 5;
    }

    source fetch_;
    std::mutex mutex_;
    std::string token_;
    timestamp renew_at_{};
    timestamp expires_at_{};
    timestamp replace_from_{};
};

}  // namespace kurier::detail
