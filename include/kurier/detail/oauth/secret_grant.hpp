#pragma once

#include <string>
#include <utility>

#include <kurier/detail/oauth/token_endpoint.hpp>
#include <kurier/detail/oauth/token_reply.hpp>

namespace kurier::detail {

/// A client's id and secret, as they follow "Basic". `encodes` is what RFC 6749 asks, and the other clients do not.
inline std::string basic_proof(const std::string& id, const std::string& secret, bool encodes) {
    return to_base64(encodes ? percent_encode(id) + ':' + percent_encode(secret) : id + ':' + secret);
}

/// Posts a form, with `basic` in the header unless it is empty.
inline oauth_token post_grant(fetch_io& io, const token_endpoint& endpoint, const http_fields& form,
                              const std::string& basic, secret_list secrets) {
    http_request request = endpoint.request(io);
    request.method = "POST";
    request.body = form_encode(form);
    if (!basic.empty()) request.headers.emplace_back("Authorization", "Basic " + basic);
    return request_token(io, std::move(request), secrets).token;
}

/// The one form of `token_grant` that signs nothing, for a part that does not link OpenSSL.
struct secret_grant {
    token_endpoint endpoint;
    std::string client_id{};
    std::string secret{};
    bool encodes_header = false;
    std::string scope{};
    std::string audience{};

    oauth_token fetch(fetch_io& io) const {
        const std::string basic = basic_proof(client_id, secret, encodes_header);
        const http_fields form{{"grant_type", "client_credentials"}, {"scope", scope}, {"audience", audience}};
        return post_grant(io, endpoint, form, basic, {basic, percent_encode(secret), secret});
    }
};

}  // namespace kurier::detail
