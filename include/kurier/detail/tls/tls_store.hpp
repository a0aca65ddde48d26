#pragma once

#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>
#include <openssl/x509.h>

#include <cstddef>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/config/store_reader.hpp>
#include <kurier/detail/tls/openssl.hpp>
#include <kurier/detail/tls/tls_jks.hpp>
#include <kurier/detail/tls/tls_pem.hpp>
#include <kurier/detail/tls/tls_source.hpp>

namespace kurier::detail {

using revocation_list_ptr = openssl_ptr<X509_CRL, X509_CRL_free>;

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
    for (const pem_block& block : *blocks) {
        const auto& [label, text] = block;
        if (label.ends_with("CERTIFICATE")) {
            store.certificates.emplace_back(
                PEM_read_bio_X509_AUX(reader_of(text).get(), nullptr, give_password, &password.value));
            if (!store.certificates.back()) source.refuse("has a damaged certificate: " + take_openssl_error());
        } else if (label.ends_with("PRIVATE KEY") && wanted == tls_wanted::certificates_and_key && !store.key) {
            store.key.reset(PEM_read_bio_PrivateKey(reader_of(text).get(), nullptr, give_password, &password.value));
            if (store.key) continue;
            source.refuse(block.encrypted() ? "has an encrypted key, and " + password.complaint()
                                            : "has a damaged key: " + take_openssl_error());
        }
    }
    return store;
}

/// With nothing, the reason is in OpenSSL's error queue.
inline std::optional<tls_store> open_pkcs12(PKCS12& archive, const tls_password& password) {
    EVP_PKEY* key = nullptr;
    X509* own = nullptr;
    STACK_OF(X509)* others = nullptr;
    if (PKCS12_parse(&archive, password.value.c_str(), &key, &own, &others) != 1) return std::nullopt;
    tls_store store{{}, private_key_ptr{key}};
    if (own != nullptr) store.certificates.emplace_back(own);
    while (X509* other = sk_X509_shift(others)) store.certificates.emplace_back(other);
    sk_X509_free(others);
    return store;
}

/// The certificates, and then the key, unencrypted. With nothing, the reason is in OpenSSL's error queue.
inline std::optional<std::string> pem_of(const tls_store& store) {
    const openssl_ptr<BIO, BIO_free> out{BIO_new(BIO_s_mem())};
    if (!out) return std::nullopt;
    for (const certificate_ptr& each : store.certificates) {
        if (PEM_write_bio_X509(out.get(), each.get()) != 1) return std::nullopt;
    }
    if (store.key && PEM_write_bio_PrivateKey(out.get(), store.key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1)
        return std::nullopt;
    std::string pem(BIO_ctrl_pending(out.get()), '\0');
    BIO_read(out.get(), pem.data(), static_cast<int>(pem.size()));
    return pem;
}

/// Java 8 and OpenSSL 1 encrypt with RC2, which only OpenSSL's legacy provider has. That is loaded into a private
/// library context, which is the default of this thread alone, and only during the call. No object may outlive that
/// context, so the contents leave as PEM.
inline std::optional<std::string> old_pkcs12_as_pem(PKCS12& archive, const tls_password& password) {
    using provider_ptr = openssl_ptr<OSSL_PROVIDER, OSSL_PROVIDER_unload>;
    if (EVP_default_properties_is_fips_enabled(nullptr) == 1) return std::nullopt;  // The system forbids RC2.
    const openssl_ptr<OSSL_LIB_CTX, OSSL_LIB_CTX_free> library{OSSL_LIB_CTX_new()};
    if (!library) throw std::bad_alloc{};
    const provider_ptr usual{OSSL_PROVIDER_load(library.get(), "default")};
    const provider_ptr legacy{OSSL_PROVIDER_load(library.get(), "legacy")};
    if (!usual || !legacy) return std::nullopt;
    const openssl_ptr<OSSL_LIB_CTX, OSSL_LIB_CTX_set0_default> to_restore{OSSL_LIB_CTX_set0_default(library.get())};

    const std::optional<tls_store> store = open_pkcs12(archive, password);
    return store ? pem_of(*store) : std::nullopt;
}

inline tls_store read_pkcs12_store(const tls_source& source, PKCS12& archive, const tls_password& password) {
    if (auto store = open_pkcs12(archive, password)) return std::move(*store);
    if (ERR_GET_REASON(ERR_peek_last_error()) == PKCS12_R_MAC_VERIFY_FAILURE) {
        source.refuse("is a PKCS#12 store, and " + password.complaint());
    }
    const std::string reason = take_openssl_error();
    const std::optional<std::string> pem = old_pkcs12_as_pem(archive, password);
    if (!pem) {
        source.refuse("is a PKCS#12 store that OpenSSL cannot open (" + reason +
                      "). If an old tool made it, convert it: openssl pkcs12 -legacy -in " + source.path +
                      " -out store.pem");
    }
    return read_pem_store({source.setting, source.path, *pem}, {}, tls_wanted::certificates_and_key);
}

/// The bytes decide the format, as they do in Java, whose default store type opens both JKS and PKCS#12.
inline tls_store read_store(const tls_source& source, const tls_password& store_password,
                            const tls_password& key_password, tls_wanted wanted) {
    if (is_jks(source)) return read_jks_store(source, store_password, key_password, wanted);
    if (source.bytes.starts_with("\xCE\xCE\xCE\xCE")) {
        source.refuse("is a JCEKS store, which only Java reads. Convert it: keytool -importkeystore -srckeystore " +
                      source.path + " -srcstoretype JCEKS -destkeystore store.p12 -deststoretype PKCS12");
    }
    if (source.bytes.find("-----BEGIN ") != std::string::npos) return read_pem_store(source, key_password, wanted);
    const openssl_ptr<PKCS12, PKCS12_free> archive{d2i_PKCS12_bio(reader_of(source.bytes).get(), nullptr)};
    if (!archive) source.refuse("is neither PEM nor PKCS#12 nor JKS");
    return read_pkcs12_store(source, *archive, store_password);
}

/// The `store_reader`.
inline std::string store_as_pem(const key_store& given) {
    const tls_source source{given.setting, given.path, given.bytes};
    const tls_password for_store{given.for_store.setting, given.for_store.value};
    const tls_password for_key{given.for_key.setting, given.for_key.value};
    const tls_wanted wanted = given.wants_key ? tls_wanted::certificates_and_key : tls_wanted::certificates;
    tls_store store = read_store(source, for_store, for_key, wanted);
    if (!given.wants_key) store.key.reset();
    std::optional<std::string> pem = pem_of(store);
    if (!pem) source.refuse("cannot be used: " + take_openssl_error());
    return std::move(*pem);
}

/// One or more, as PEM or as DER.
inline std::vector<revocation_list_ptr> read_revocation_lists(const tls_source& source) {
    const auto blocks = split_pem(source.bytes);
    if (!blocks) source.refuse("has a PEM block that is cut short");
    std::vector<revocation_list_ptr> lists;
    std::string no_password;
    for (const auto& [label, text] : *blocks) {
        if (label != "X509 CRL") continue;
        lists.emplace_back(PEM_read_bio_X509_CRL(reader_of(text).get(), nullptr, give_password, &no_password));
        if (!lists.back()) source.refuse("has a damaged revocation list: " + take_openssl_error());
    }
    const auto der = reader_of(source.bytes);
    while (blocks->empty() && BIO_ctrl_pending(der.get()) > 0) {
        lists.emplace_back(d2i_X509_CRL_bio(der.get(), nullptr));
        if (!lists.back()) source.refuse("is neither PEM nor a whole revocation list in DER");
    }
    if (lists.empty()) source.refuse("holds no revocation list");
    return lists;
}

}  // namespace kurier::detail
