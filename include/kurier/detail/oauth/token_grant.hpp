#pragma once

#include <cstdint>
#include <string>

#include <kurier/detail/oauth/assertion.hpp>
#include <kurier/detail/oauth/secret_grant.hpp>

namespace kurier::detail {

inline constexpr const char* jwt_bearer_grant = "urn:ietf:params:oauth:grant-type:jwt-bearer";

/// A request to a token endpoint, as a client that acts for itself (RFC 6749 section 4.4, and RFC 7523).
struct token_grant {
    enum class proof : std::uint8_t {
        secret_in_header,
        secret_in_form,  ///< With no secret, the client's TLS certificate is the proof.
        client_assertion,
        jwt_grant,  ///< With the secret too, if there is one.
    };

    token_endpoint endpoint;
    proof by = proof::secret_in_header;
    std::string client_id{};
    std::string secret{};
    bool encodes_header = false;  ///< As RFC 6749 asks, and as the other clients do not.
    assertion_source assertions{};
    std::string scope{};
    std::string audience{};

    /// Those that a client assertion must have.
    void suggest_claims() {
        assertions.suggest("iss", client_id);
        assertions.suggest("sub", client_id);
        assertions.suggest("aud", endpoint.address());
    }

    /// Throws `config_error` if a file that is the user's own cannot be used.
    void check(fetch_io& io) const {
        endpoint.request(io);
        if (uses_assertion()) assertions.check(io);
    }

    oauth_token fetch(fetch_io& io) const {
        const std::string assertion = uses_assertion() ? assertions.make(io) : "";
        const std::string basic = basic_header();
        return post_grant(io, endpoint, fields(assertion), basic, {basic, assertion, percent_encode(secret), secret});
    }

private:
    bool uses_assertion() const noexcept { return by == proof::client_assertion || by == proof::jwt_grant; }

    std::string basic_header() const {
        if (secret.empty() || by == proof::secret_in_form || by == proof::client_assertion) return {};
        return basic_proof(client_id, secret, encodes_header);
    }

    http_fields fields(const std::string& assertion) const {
        http_fields all{{"grant_type", by == proof::jwt_grant ? jwt_bearer_grant : "client_credentials"}};
        switch (by) {
            case proof::secret_in_header: break;
            case proof::secret_in_form:
                all.emplace_back("client_id", client_id);
                all.emplace_back("client_secret", secret);
                break;
            case proof::client_assertion:
                all.emplace_back("client_id", client_id);
                all.emplace_back("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
                all.emplace_back("client_assertion", assertion);
                break;
            case proof::jwt_grant: all.emplace_back("assertion", assertion); break;
        }
        all.emplace_back("scope", scope);
        all.emplace_back("audience", audience);
        return all;
    }
};

}  // namespace kurier::detail
