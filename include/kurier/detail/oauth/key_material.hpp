#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/sign_in/fetch_io.hpp>
#include <kurier/detail/sign_in/options.hpp>
#include <kurier/detail/tls/tls_store.hpp>

namespace kurier::detail {

/// Keys or certificates that a setting gives, as a file or in place.
struct key_material {
    std::string setting{};
    std::string path{};
    std::string text{};

    /// Throws `config_error` if both forms are set.
    static key_material from(const sign_in_options& options, std::string_view file_names, std::string_view text_names) {
        const settings::setting file = options.find(file_names);
        const settings::setting inline_text = options.find(text_names);
        if (!file.value.empty() && !inline_text.value.empty()) {
            settings::refuse({file.name, " and ", inline_text.name, " are both set: keep one"});
        }
        return {std::string{inline_text.value.empty() ? file.name : inline_text.name}, std::string{file.value},
                std::string{inline_text.value}};
    }

    bool empty() const noexcept { return path.empty() && text.empty(); }

    /// As it is now, so that a file may be replaced.
    tls_source read(fetch_io& io) const {
        if (path.empty()) return {setting, {}, text};
        const std::optional<std::string> bytes = io.bytes_of(setting, path);
        tls_source source{setting, path, {}};
        if (!bytes) source.refuse("does not exist");
        const bool is_utf16 = bytes->starts_with("\xFF\xFE") || bytes->starts_with("\xFE\xFF");
        source.bytes = is_utf16 ? io.required_text_of(setting, path) : *bytes;
        return source;
    }
};

inline tls_password password_in(const sign_in_options& options, std::string_view names) {
    const settings::setting found = options.find(names);
    return {std::string{found.name}, std::string{found.value}};
}

}  // namespace kurier::detail
