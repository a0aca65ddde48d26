#pragma once

#include <openssl/evp.h>
#include <openssl/sha.h>
#include <openssl/x509.h>

#include <boost/locale/utf.hpp>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <kurier/detail/tls/openssl.hpp>
#include <kurier/detail/tls/tls_source.hpp>
#include <kurier/detail/wire/primitives.hpp>

// Java's own store format. Certificates are in the clear, each key has a password, and a digest ends the file.
namespace kurier::detail {

inline constexpr std::string_view jks_magic = "\xFE\xED\xFE\xED";
inline constexpr std::size_t jks_digest_bytes = SHA_DIGEST_LENGTH;

inline bool is_jks(const tls_source& source) noexcept { return source.bytes.starts_with(jks_magic); }

/// The parts of a file, as views of its bytes.
struct jks_layout {
    struct key_entry {
        std::string_view sealed_key;
        std::vector<std::string_view> chain;  ///< The key's own certificate is the first.
    };

    std::vector<key_entry> keys;
    std::vector<std::string_view> trusted;
    std::string_view digested;  ///< All that comes before the digest.
    std::string_view digest;
};

inline jks_layout split_jks(const tls_source& source) {
    constexpr std::uint32_t key_tag = 1;
    constexpr std::uint32_t trusted_tag = 2;
    byte_reader in{as_bytes(source.bytes)};
    in.take(jks_magic.size());
    const auto version = in.big<std::uint32_t>();
    if (in.ok() && version != 1 && version != 2) source.refuse("is a JKS store of an unknown version");
    const auto skip_text = [&] { in.take(in.big<std::uint16_t>()); };
    const auto take_blob = [&] { return as_text(in.take(in.big<std::uint32_t>())); };
    const auto take_certificate = [&] {
        if (version == 2) skip_text();  // Its type.
        return take_blob();
    };

    jks_layout layout;
    for (auto entries = in.big<std::uint32_t>(); entries > 0 && in.ok(); --entries) {
        const auto tag = in.big<std::uint32_t>();
        if (in.ok() && tag != key_tag && tag != trusted_tag) source.refuse("is a JKS store with a damaged entry");
        skip_text();             // The alias.
        in.big<std::int64_t>();  // When it was made.
        if (tag == trusted_tag) {
            layout.trusted.push_back(take_certificate());
            continue;
        }
        jks_layout::key_entry& key = layout.keys.emplace_back();
        key.sealed_key = take_blob();
        for (auto links = in.big<std::uint32_t>(); links > 0 && in.ok(); --links) {
            key.chain.push_back(take_certificate());
        }
    }
    layout.digested = std::string_view{source.bytes}.substr(0, source.bytes.size() - in.rest().size());
    layout.digest = as_text(in.take(jks_digest_bytes));
    if (!in.ok()) source.refuse("is a JKS store that is cut short");
    return layout;
}

/// SHA-1 over a password, as Java holds it, and then other bytes.
class jks_hash {
public:
    jks_hash(const tls_source& source, const tls_password& password) {
        namespace utf = boost::locale::utf;
        std::u16string units;
        for (auto at = password.value.begin(); at != password.value.end();) {
            const utf::code_point code = utf::utf_traits<char>::decode(at, password.value.end());
            if (!utf::is_valid_codepoint(code))
                source.refuse("is a JKS store, and " + password.setting + " is not UTF-8");
            utf::utf_traits<char16_t>::encode(code, std::back_inserter(units));
        }
        for (const char16_t unit : units) {
            password_ += static_cast<char>(unit >> 8U);
            password_ += static_cast<char>(unit & 0xFFU);
        }
    }

    std::string operator()(std::string_view bytes) const {
        const std::string input = password_ + std::string{bytes};
        std::string digest(jks_digest_bytes, '\0');
        if (EVP_Digest(input.data(), input.size(), writable_data(digest), nullptr, EVP_sha1(), nullptr) != 1) {
            throw config_error{"a JKS store needs SHA-1, which OpenSSL refuses: " + take_openssl_error()};
        }
        return digest;
    }

private:
    std::string password_;  ///< UTF-16BE.
};

/// What `Decode`, one of OpenSSL's `d2i_` functions, makes of a part of the store.
template <auto Decode, auto Free>
auto decode_jks_part(const tls_source& source, std::string_view der, const std::string& what) {
    const unsigned char* at = unsigned_data(der);
    auto* const decoded = Decode(nullptr, &at, static_cast<long>(der.size()));
    if (decoded == nullptr) source.refuse("is a JKS store with a damaged " + what + ": " + take_openssl_error());
    return openssl_ptr<std::remove_pointer_t<decltype(decoded)>, Free>{decoded};
}

/// A sealed key is a salt, PKCS#8 under a chain of hashes of that salt, and a hash of the PKCS#8. Returns an empty
/// string if the password is wrong.
inline std::string unseal_jks_key(const tls_source& source, std::string_view sealed_key, const tls_password& password) {
    const auto envelope = decode_jks_part<d2i_X509_SIG, X509_SIG_free>(source, sealed_key, "key");
    const ASN1_OCTET_STRING* octets = nullptr;
    X509_SIG_get0(envelope.get(), nullptr, &octets);
    const std::string_view sealed{reinterpret_cast<const char*>(ASN1_STRING_get0_data(octets)),
                                  static_cast<std::size_t>(ASN1_STRING_length(octets))};
    if (sealed.size() <= 2 * jks_digest_bytes) source.refuse("is a JKS store with a damaged key: it is too short");

    const jks_hash hash{source, password};
    std::string pad{sealed.substr(0, jks_digest_bytes)};
    std::string key{sealed.substr(jks_digest_bytes, sealed.size() - 2 * jks_digest_bytes)};
    for (std::size_t i = 0; i < key.size(); ++i) {
        if (i % jks_digest_bytes == 0) pad = hash(pad);
        key[i] = static_cast<char>(key[i] ^ pad[i % jks_digest_bytes]);
    }
    return sealed.ends_with(hash(key)) ? key : std::string{};
}

/// The certificates that Java would trust or, if a key is wanted, show with it.
inline std::vector<std::string_view> choose_jks_certificates(const jks_layout& layout, tls_wanted wanted) {
    if (wanted == tls_wanted::certificates_and_key && !layout.keys.empty()) return layout.keys.front().chain;
    std::vector<std::string_view> chosen;
    for (const jks_layout::key_entry& key : layout.keys) {
        if (!key.chain.empty()) chosen.push_back(key.chain.front());
    }
    chosen.insert(chosen.end(), layout.trusted.begin(), layout.trusted.end());
    return chosen;
}

/// As in Java, the digest is checked only if the store's password is set, and that stands for a key's that is not.
inline tls_store read_jks_store(const tls_source& source, const tls_password& store_password,
                                const tls_password& key_password, tls_wanted wanted) {
    const jks_layout layout = split_jks(source);
    tls_store store;
    for (const std::string_view der : choose_jks_certificates(layout, wanted)) {
        store.certificates.push_back(decode_jks_part<d2i_X509, X509_free>(source, der, "certificate"));
    }
    if (!store_password.value.empty()) {
        const jks_hash hash{source, store_password};
        if (hash("Mighty Aphrodite" + std::string{layout.digested}) != layout.digest) {
            source.refuse("is a JKS store, and " + store_password.complaint() + ", or the file has been altered");
        }
    }
    if (wanted == tls_wanted::certificates || layout.keys.empty()) return store;

    // Each key may be another principal, so none is guessed.
    if (layout.keys.size() > 1) {
        source.refuse("is a JKS store with " + std::to_string(layout.keys.size()) +
                      " private keys. Copy out the one to use: keytool -importkeystore -srckeystore " + source.path +
                      " -srcalias ALIAS -destkeystore one.jks -deststoretype JKS");
    }
    const tls_password& password = key_password.value.empty() ? store_password : key_password;
    if (password.value.empty()) source.refuse("is a JKS store with a key, and " + password.complaint());
    const std::string key = unseal_jks_key(source, layout.keys.front().sealed_key, password);
    if (key.empty()) source.refuse("is a JKS store whose key has another password: " + key_password.complaint());
    store.key = decode_jks_part<d2i_AutoPrivateKey, EVP_PKEY_free>(source, key, "key");
    return store;
}

}  // namespace kurier::detail
