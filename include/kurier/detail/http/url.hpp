#pragma once

#include <arpa/inet.h>
#include <curl/curl.h>

#include <cstddef>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>
#include <kurier/detail/http/http_client.hpp>
#include <kurier/detail/util/failure.hpp>

namespace kurier::detail {

using curl_text = std::unique_ptr<char, decltype(&curl_free)>;

/// An http or https URL, as libcurl reads it.
struct url {
    std::string scheme{};
    std::string host{};  ///< An IPv6 address is in brackets.
    std::string port{};  ///< Empty unless it was given.
    std::string path{};
    std::string query{};
    bool has_user = false;

    static std::optional<url> parse(const std::string& text) {
        const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parser{curl_url(), curl_url_cleanup};
        if (!parser) throw std::bad_alloc{};
        if (settings::contains(text, '\0')) return std::nullopt;
        if (curl_url_set(parser.get(), CURLUPART_URL, text.c_str(), 0) != CURLUE_OK) return std::nullopt;

        const auto part = [&](CURLUPart which) {
            char* found = nullptr;
            curl_url_get(parser.get(), which, &found, 0);
            const curl_text owned{found, curl_free};
            return std::string{found != nullptr ? found : ""};
        };
        url parsed{part(CURLUPART_SCHEME), settings::lower_case(part(CURLUPART_HOST)),
                   part(CURLUPART_PORT),   part(CURLUPART_PATH),
                   part(CURLUPART_QUERY),  !part(CURLUPART_USER).empty() || !part(CURLUPART_PASSWORD).empty()};
        if (parsed.scheme != "http" && parsed.scheme != "https") return std::nullopt;
        return parsed;
    }

    std::string authority() const { return port.empty() ? host : host + ':' + port; }

    bool is_loopback() const noexcept {
        in_addr address{};
        if (inet_pton(AF_INET, host.c_str(), &address) == 1) return ntohl(address.s_addr) >> 24 == 127;
        return host == "localhost" || host == "[::1]";
    }
};

/// For a message: without the user, the password and the query, which may be secret.
inline std::string shown_url(const std::string& text) {
    const std::optional<url> parsed = url::parse(text);
    return parsed ? printable(parsed->scheme + "://" + parsed->authority() + parsed->path) : "a malformed URL";
}

/// Encodes every byte but letters, digits and "-._~".
inline std::string percent_encode(std::string_view text) {
    if (text.empty()) return {};
    const curl_text encoded{curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free};
    if (!encoded) throw std::bad_alloc{};
    return encoded.get();
}

inline std::string percent_decode(std::string_view text) {
    if (text.empty()) return {};
    int size = 0;
    const curl_text decoded{curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free};
    if (!decoded) throw std::bad_alloc{};
    return {decoded.get(), static_cast<std::size_t>(size)};
}

/// A form's body, or a query, without the fields that are empty.
inline std::string form_encode(const http_fields& fields) {
    std::string form;
    for (const auto& [name, value] : fields) {
        if (value.empty()) continue;
        form += (form.empty() ? "" : "&") + percent_encode(name) + '=' + percent_encode(value);
    }
    return form;
}

}  // namespace kurier::detail
