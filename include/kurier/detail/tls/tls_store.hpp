#pragma once

#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/x509.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <new>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <kurier/detail/tls/openssl.hpp>
#include <kurier/detail/tls/tls_pem.hpp>
#include <kurier/error.hpp>

namespace kurier::detail {

using certificate_ptr = openssl_ptr<X509, X509_free>;
using private_key_ptr = openssl_ptr<EVP_PKEY, EVP_PKEY_free>;

/// The bytes that one setting gives, in place or as a file.
struct tls_source {
    static constexpr std::uintmax_t max_file_bytes = std::uintmax_t{16} << 20;

    std::string setting;
    std::string path;  ///< Empty for text given in place.
    std::string bytes;

    static tls_source from_file(const std::string& setting, const std::string& path) {
        if (path.find("-----BEGIN") != std::string::npos) {  // It may be a key, and so must not be quoted.
            throw config_error{setting + " must name a file, but holds PEM text"};
        }
        tls_source source{setting, path, {}};
        std::error_code error;
        const std::uintmax_t size = std::filesystem::file_size(path, error);
        if (error) source.refuse("cannot be read: " + error.message());
        if (size > max_file_bytes) source.refuse("is larger than 16 MiB");
        source.bytes.resize(static_cast<std::size_t>(size));
        std::ifstream file{path, std::ios::binary};
        if (!file) source.refuse("cannot be read: " + std::generic_category().message(errno));
        file.read(source.bytes.data(), static_cast<std::streamsize>(size));
        source.bytes.resize(static_cast<std::size_t>(file.gcount()));
        return source;
    }

    std::string name() const { return path.empty() ? setting : setting + " (" + path + ")"; }

    [[noreturn]] void refuse(const std::string& problem) const {
        ERR_clear_error();
        throw config_error{name() + ' ' + problem};
    }

    friend bool operator==(const tls_source&, const tls_source&) = default;
};

struct tls_password {
    std::string setting;
    std::string value;

    std::string complaint() const { return setting + (value.empty() ? " is not set" : " is wrong"); }
};

enum class tls_wanted : std::uint8_t { certificates, certificates_and_key };

/// What a source holds. A key's own certificate is the first.
struct tls_store {
    std::vector<certificate_ptr> certificates;
    private_key_ptr key;
};

inline openssl_ptr<BIO, BIO_free> reader_of(std::string_view bytes) {
    openssl_ptr<BIO, BIO_free> reader{BIO_new_mem_buf(bytes.data(), static_cast<int>(bytes.size()))};
    if (!reader) throw std::bad_alloc{};
    return reader;
}

/// Always given to OpenSSL, which would otherwise ask on the terminal.
inline int give_password(char* out, int room, int /*encrypting*/, void* password) noexcept {
    const auto& text = *static_cast<const std::string*>(password);
    if (text.empty() || std::cmp_greater(text.size(), room)) return -1;
    return static_cast<int>(text.copy(out, text.size()));
}

inline tls_store read_pem_store(const tls_source& source, tls_password password, tls_wanted wanted) {
    const auto blocks = split_pem(source.bytes);
    if (!blocks) source.refuse("has a PEM block that is cut short");
    tls_store store;
    for (const auto& [label, text] : *blocks) {
        if (label.ends_with("CERTIFICATE")) {
            store.certificates.emplace_back(
                PEM_read_bio_X509_AUX(reader_of(text).get(), nullptr, give_password, &password.value));
            if (!store.certificates.back()) source.refuse("has a damaged certificate: " + take_openssl_error());
        } else if (label.ends_with("PRIVATE KEY") && wanted == tls_wanted::certificates_and_key && !store.key) {
            store.key.reset(PEM_read_bio_PrivateKey(reader_of(text).get(), nullptr, give_password, &password.value));
            if (store.key) continue;
            const bool encrypted = label.starts_with("ENCRYPTED") || text.find(",ENCRYPTED") != std::string::npos;
            source.refuse(encrypted ? "has an encrypted key, and " + password.complaint()
                                    : "has a damaged key: " + take_openssl_error());
        }
    }
    return store;
}

inline tls_store read_pkcs12_store(const tls_source& source, PKCS12& archive, const tls_password& password) {
    EVP_PKEY* key = nullptr;
    X509* own = nullptr;
    STACK_OF(X509)* others = nullptr;
    if (PKCS12_parse(&archive, password.value.c_str(), &key, &own, &others) != 1) {
        if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE) {
            source.refuse("is a PKCS#12 store, and " + password.complaint());
        }
        source.refuse("is a PKCS#12 store that OpenSSL cannot open (" + take_openssl_error() +
                      "). If an old tool made it, convert it: openssl pkcs12 -legacy -in " + source.path +
                      " -out store.pem");
    }
    tls_store store{{}, private_key_ptr{key}};
    if (own != nullptr) store.certificates.emplace_back(own);
    while (X509* other = sk_X509_shift(others)) store.certificates.emplace_back(other);
    sk_X509_free(others);
    return store;
}

/// The bytes decide the format, as they do in Java, whose default store type opens PKCS#12 too.
inline tls_store read_store(const tls_source& source, const tls_password& store_password,
                            const tls_password& key_password, tls_wanted wanted) {
    const bool jks = source.bytes.starts_with("\xFE\xED\xFE\xED");
    if (jks || source.bytes.starts_with("\xCE\xCE\xCE\xCE")) {
        const std::string type = jks ? "JKS" : "JCEKS";
        source.refuse("is a " + type +
                      " store, which only Java reads. Convert it: keytool -importkeystore -srckeystore " + source.path +
                      " -srcstoretype " + type + " -destkeystore store.p12 -deststoretype PKCS12");
    }
    if (source.bytes.find("-----BEGIN ") != std::string::npos) return read_pem_store(source, key_password, wanted);
    const openssl_ptr<PKCS12, PKCS12_free> archive{d2i_PKCS12_bio(reader_of(source.bytes).get(), nullptr)};
    if (!archive) source.refuse("is neither PEM nor PKCS#12");
    return read_pkcs12_store(source, *archive, store_password);
}

}  // namespace kurier::detail
