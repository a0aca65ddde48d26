#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/config/store_reader.hpp>
#include <kurier/detail/sign_in/fetch_io.hpp>
#include <kurier/detail/sign_in/options.hpp>

namespace kurier::detail {

/// Keys or certificates that a setting gives, as a file or in place.
struct key_material {
    std::string setting{};
    std::string path{};
    std::string text{};

    /// Throws `config_error` if both forms are set.
    static key_material from(const settings::setting& file, const settings::setting& inline_text) {
        if (!file.value.empty() && !inline_text.value.empty()) {
            settings::refuse({file.name, " and ", inline_text.name, " are both set: keep one"});
        }
        return {std::string{inline_text.value.empty() ? file.name : inline_text.name}, std::string{file.value},
                std::string{inline_text.value}};
    }

    static key_material from(const sign_in_options& options, std::string_view file_names, std::string_view text_names) {
        return from(options.find(file_names), options.find(text_names));
    }

    bool empty() const noexcept { return path.empty() && text.empty(); }

    /// Its bytes as they are now, so that a file may be replaced.
    std::string read(fetch_io& io) const {
        if (path.empty()) return text;
        const std::optional<std::string> bytes = io.bytes_of(setting, path);
        if (!bytes) refuse("does not exist");
        const bool is_utf16 = bytes->starts_with("\xFF\xFE") || bytes->starts_with("\xFE\xFF");
        return is_utf16 ? io.required_text_of(setting, path) : *bytes;
    }

    [[noreturn]] void refuse(std::string_view problem) const {
        settings::refuse({setting, path.empty() ? "" : " (" + path + ")", " ", problem});
    }
};

inline key_store::password password_of(const settings::setting& found) {
    return {std::string{found.name}, std::string{found.value}};
}

}  // namespace kurier::detail
