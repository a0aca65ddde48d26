#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kurier::detail {

struct pem_block {
    std::string label;  ///< Such as "CERTIFICATE".
    std::string text;   ///< From BEGIN to END, laid out as OpenSSL needs it.

    bool encrypted() const { return label.starts_with("ENCRYPTED") || text.find(",ENCRYPTED") != std::string::npos; }

    friend bool operator==(const pem_block&, const pem_block&) = default;
};

/// Java takes PEM with any white space, and a properties file joins its continued lines into one. OpenSSL is stricter.
inline std::string wrap_pem_body(std::string_view body) {
    if (body.find(':') != std::string_view::npos) return std::string{body};  // Headers of an old-style encrypted key.
    std::string wrapped;
    std::size_t count = 0;
    for (const char c : body) {
        if (c == ' ' || c == '\t' || c == '\r' || c == '\n') continue;
        if (count++ % 64 == 0) wrapped += '\n';
        wrapped += c;
    }
    return wrapped + '\n';
}

/// The blocks in `text`, without what lies between them; nothing if one of them is cut short.
inline std::optional<std::vector<pem_block>> split_pem(std::string_view text) {
    constexpr std::string_view begin = "-----BEGIN ";
    constexpr std::string_view dashes = "-----";
    const auto take_until = [&text](std::string_view mark) -> std::optional<std::string_view> {
        const std::size_t at = text.find(mark);
        if (at == std::string_view::npos) return std::nullopt;
        const std::string_view before = text.substr(0, at);
        text.remove_prefix(at + mark.size());
        return before;
    };

    std::vector<pem_block> blocks;
    while (take_until(begin)) {
        const auto label = take_until(dashes);
        const auto body = take_until("-----END ");
        if (!label || !body || take_until(dashes) != label) return std::nullopt;
        pem_block& block = blocks.emplace_back(pem_block{std::string{*label}, std::string{begin}});
        block.text.append(*label).append(dashes).append(wrap_pem_body(*body));
        block.text.append("-----END ").append(*label).append(dashes) += '\n';
    }
    return blocks;
}

}  // namespace kurier::detail
