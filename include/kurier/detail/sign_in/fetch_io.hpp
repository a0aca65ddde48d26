#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/config/encoding.hpp>
#include <kurier/detail/http/http_client.hpp>
#include <kurier/detail/util/failure.hpp>

namespace kurier::detail {

/// All that a fetch of credentials touches. Functions throw `service_error` or `config_error`, with no secret.
class fetch_io : public http_client {
public:
    virtual timestamp now() = 0;

    /// False also in a folder that this process may not enter, such as the home of the user who started it.
    virtual bool has_file(const std::string& path) = 0;

    /// A file's bytes, or nothing if it does not exist. `name` is the setting that gave the path.
    virtual std::optional<std::string> bytes_of(const std::string& name, const std::string& path) = 0;

    /// The same as UTF-8, with no byte-order mark and no white space around it.
    std::optional<std::string> text_of(const std::string& name, const std::string& path) {
        const std::optional<std::string> bytes = bytes_of(name, path);
        if (!bytes) return std::nullopt;
        try {
            return std::string{settings::trim(settings::decode_file(*bytes))};
        } catch (const config_error& error) {
            settings::refuse({name, " (", printable(path), ") cannot be read: ", error.what()});
        }
    }

    /// The same for a file that must be there, and not be empty.
    std::string required_text_of(const std::string& name, const std::string& path) {
        std::optional<std::string> text = text_of(name, path);
        if (!text || text->empty())
            settings::refuse({name, " (", printable(path), text ? ") is empty" : ") does not exist"});
        return std::move(*text);
    }
};

/// A service's words, fit for a message, and cut short near `longest`. Some repeat what they were sent.
inline std::string without_secrets(std::string_view words, const std::vector<std::string_view>& secrets,
                                   std::size_t longest = 300) {
    std::string shown;
    while (!words.empty() && shown.size() < longest) {
        std::size_t hidden = 0;
        for (const std::string_view secret : secrets) {
            if (words.starts_with(secret)) hidden = std::max(hidden, secret.size());
        }
        shown += hidden > 0 ? "[hidden]" : printable(words.substr(0, 1));
        words.remove_prefix(std::max<std::size_t>(hidden, 1));
    }
    return shown;
}

/// To go after a service's refusal: how far this machine's clock is from the service's, if that may be the cause.
inline std::string skew_hint(const http_reply& reply, timestamp now) {
    if (!reply.date) return {};
    const auto ahead = std::chrono::round<std::chrono::seconds>(now - *reply.date);
    if (std::chrono::abs(ahead) < std::chrono::seconds{10}) return {};
    return "; this machine's clock is " + std::to_string(std::chrono::abs(ahead).count()) + " s " +
           (ahead.count() > 0 ? "ahead of" : "behind") + " the service's";
}

}  // namespace kurier::detail
