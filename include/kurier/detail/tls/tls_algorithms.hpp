#pragma once

#include <openssl/ssl.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/config/text.hpp>
#include <kurier/detail/tls/openssl.hpp>
#include <kurier/error.hpp>
#include <kurier/security_config.hpp>

// The settings that narrow what a handshake may agree on. Functions throw `config_error`.
namespace kurier::detail {

/// What `ssl.cipher.suites` allows, as OpenSSL's lists for the two versions of TLS.
struct cipher_lists {
    std::string v1_2{};
    std::string v1_3{};
    bool complete = false;  ///< Java's list: a version without a suite is off. Else it keeps OpenSSL's defaults.
};

/// IANA's names, which Java uses, have underscores, and the words of an OpenSSL cipher list have none.
inline bool is_iana_name(std::string_view word) noexcept { return settings::contains(word, '_'); }

/// Java lets these stand in a list, and by default never offers them.
inline bool is_retired_suite(std::string_view name) noexcept {
    constexpr std::array marks{"_NULL_", "_anon_", "_RC4_",     "_DES_", "_DES40_",
                               "_3DES_", "_KRB5_", "TLS_ECDH_", "_SCSV"};
    return std::ranges::any_of(marks, [name](const char* mark) { return name.find(mark) != std::string_view::npos; });
}

[[noreturn]] inline void refuse_suite(std::string_view word) {
    const std::string_view shown = settings::is_word(word, "_-+!@=") ? word : "a name";
    settings::refuse({"ssl.cipher.suites has ", shown, ", which is not the IANA name of a suite that OpenSSL has. ",
                      "Separate Java's names by commas, or the words of an OpenSSL cipher list by colons"});
}

inline cipher_lists read_cipher_suites(std::string_view text) {
    if (settings::contains(text, '\0')) refuse_suite(text);  // OpenSSL would not see the rest.
    const std::vector<std::string_view> words = settings::split(text, ":;, \t\f\r\n");
    const bool listed_for_java = !settings::contains(text, ':') && std::ranges::any_of(words, is_iana_name);
    cipher_lists lists{.complete = listed_for_java || std::ranges::all_of(words, is_iana_name)};
    const auto add = [](std::string& list, std::string_view word) {
        list.append(list.empty() ? "" : ":").append(word);
    };

    for (const std::string_view word : words) {
        if (!lists.complete && !is_iana_name(word)) {
            add(lists.v1_2, word);
        } else if (!is_retired_suite(word)) {
            std::string name{word};
            if (name.starts_with("SSL_")) name.replace(0, 3, "TLS");  // As IBM's Java spells them.
            const std::string_view own_name = OPENSSL_cipher_name(name.c_str());
            if (own_name == "(NONE)") refuse_suite(word);
            add(own_name == name ? lists.v1_3 : lists.v1_2, own_name);  // Only those of TLS 1.3 keep IANA's name.
        }
    }
    return lists;
}

inline void limit_cipher_suites(SSL_CTX& context, const tls_config& tls) {
    const cipher_lists lists = read_cipher_suites(tls.cipher_suites);
    const auto require = [](bool holds, std::string_view condition = {}) {
        ERR_clear_error();
        if (!holds) settings::refuse({"ssl.cipher.suites leaves no suite that can be used", condition});
    };
    require(!lists.v1_2.empty() || !lists.v1_3.empty());
    // With an anonymous suite a broker would show no certificate, and so pass every check.
    const std::string guarded = lists.v1_2 + ":!aNULL:!eNULL";
    if (!lists.v1_2.empty()) require(SSL_CTX_set_cipher_list(&context, guarded.c_str()) == 1);
    if (!lists.v1_3.empty()) require(SSL_CTX_set_ciphersuites(&context, lists.v1_3.c_str()) == 1);
    if (!lists.complete) return;

    constexpr std::string_view with_versions = " with ssl.enabled.protocols";
    if (lists.v1_2.empty()) {
        require(tls.max_version == tls_version::v1_3, with_versions);
        require(SSL_CTX_set_min_proto_version(&context, TLS1_3_VERSION) == 1);
    } else if (lists.v1_3.empty()) {
        require(tls.min_version == tls_version::v1_2, with_versions);
        require(SSL_CTX_set_max_proto_version(&context, TLS1_2_VERSION) == 1);
    }
}

inline void limit_algorithms(SSL_CTX& context, const tls_config& tls) {
    const auto set_list = [&](int command, std::string list, std::string_view setting, std::string_view example) {
        if (list.empty() || SSL_CTX_ctrl(&context, command, 0, list.data()) == 1) return;
        ERR_clear_error();
        settings::refuse({setting, " must have names that OpenSSL knows, each once, as in ", example});
    };
    if (!tls.cipher_suites.empty()) limit_cipher_suites(context, tls);
    set_list(SSL_CTRL_SET_GROUPS_LIST, tls.curves, "ssl.curves.list", "X25519:P-256");
    set_list(SSL_CTRL_SET_SIGALGS_LIST, tls.signature_algorithms, "ssl.sigalgs.list", "ECDSA+SHA256:RSA-PSS+SHA256");
}

}  // namespace kurier::detail
