#pragma once

#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/x509v3.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>

#include <kurier/detail/tls/openssl.hpp>

namespace security {

template <class Write>
std::string written_by(Write write) {
    const kurier::detail::openssl_ptr<BIO, BIO_free> out{BIO_new(BIO_s_mem())};
    if (write(out.get()) != 1) throw std::runtime_error{kurier::detail::take_openssl_error()};
    std::string bytes(BIO_ctrl_pending(out.get()), '\0');
    BIO_read(out.get(), bytes.data(), static_cast<int>(bytes.size()));
    return bytes;
}

/// A new key and its certificate.
class identity {
public:
    struct terms {
        std::string name;
        const identity* issuer = nullptr;  ///< Null: signed by itself.
        std::string hosts{};               ///< As "DNS:a.test,IP:127.0.0.1"; empty for an authority.
        long first_day = -1;
        long last_day = 1;
        long serial = 1;
    };

    struct list_terms {
        const identity* revoked = nullptr;
        long first_day = -1;
        long last_day = 1;
        bool der = false;
    };

    explicit identity(const terms& of) {
        X509* made = certificate();
        const identity& issuer = of.issuer != nullptr ? *of.issuer : *this;
        X509_set_version(made, 2);
        ASN1_INTEGER_set(X509_get_serialNumber(made), of.serial);
        X509_gmtime_adj(X509_getm_notBefore(made), of.first_day * 86'400);
        X509_gmtime_adj(X509_getm_notAfter(made), of.last_day * 86'400);
        X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                   kurier::detail::unsigned_data(of.name), static_cast<int>(of.name.size()), -1, 0);
        X509_set_issuer_name(made, X509_get_subject_name(issuer.certificate()));
        X509_set_pubkey(made, key());
        const kurier::detail::openssl_ptr<X509_EXTENSION, X509_EXTENSION_free> extension{
            of.hosts.empty() ? X509V3_EXT_conf_nid(nullptr, nullptr, NID_basic_constraints, "critical,CA:TRUE")
                             : X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, of.hosts.c_str())};
        X509_add_ext(made, extension.get(), -1);
        X509_sign(made, issuer.key(), EVP_sha256());
    }

    X509* certificate() const { return certificate_.get(); }
    EVP_PKEY* key() const { return key_.get(); }

    std::string certificate_pem() const {
        return written_by([&](BIO* out) { return PEM_write_bio_X509(out, certificate()); });
    }

    /// PKCS#8, or with `traditional` the older form that has headers.
    std::string key_pem(const std::string& password = {}, bool traditional = false) const {
        const auto write = traditional ? PEM_write_bio_PrivateKey_traditional : PEM_write_bio_PrivateKey;
        return written_by([&](BIO* out) {
            return write(out, key(), password.empty() ? nullptr : EVP_aes_128_cbc(),
                         kurier::detail::unsigned_data(password), static_cast<int>(password.size()), nullptr, nullptr);
        });
    }

    /// With the key, and the certificate of `issuer` if there is one.
    std::string pkcs12(const char* password, const identity* issuer = nullptr) const {
        STACK_OF(X509)* chain = sk_X509_new_null();
        if (issuer != nullptr) sk_X509_push(chain, issuer->certificate());
        const kurier::detail::openssl_ptr<PKCS12, PKCS12_free> archive{
            PKCS12_create(password, nullptr, key(), certificate(), chain, 0, 0, 0, 0, 0)};
        sk_X509_free(chain);
        return written_by([&](BIO* out) { return i2d_PKCS12_bio(out, archive.get()); });
    }

    /// A revocation list that this authority has signed.
    std::string revocation_list(const list_terms& of) const {
        const auto day = [](long number) {
            return kurier::detail::openssl_ptr<ASN1_TIME, ASN1_TIME_free>{X509_gmtime_adj(nullptr, number * 86'400)};
        };
        const kurier::detail::openssl_ptr<X509_CRL, X509_CRL_free> list{X509_CRL_new()};
        X509_CRL_set_issuer_name(list.get(), X509_get_subject_name(certificate()));
        X509_CRL_set1_lastUpdate(list.get(), day(of.first_day).get());
        X509_CRL_set1_nextUpdate(list.get(), day(of.last_day).get());
        if (of.revoked != nullptr) {
            X509_REVOKED* entry = X509_REVOKED_new();
            X509_REVOKED_set_serialNumber(entry, X509_get_serialNumber(of.revoked->certificate()));
            X509_REVOKED_set_revocationDate(entry, day(of.first_day).get());
            X509_CRL_add0_revoked(list.get(), entry);
        }
        X509_CRL_sign(list.get(), key(), EVP_sha256());
        return written_by([&](BIO* out) {
            return of.der ? i2d_X509_CRL_bio(out, list.get()) : PEM_write_bio_X509_CRL(out, list.get());
        });
    }

private:
    std::shared_ptr<EVP_PKEY> key_{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free};
    std::shared_ptr<X509> certificate_{X509_new(), X509_free};
};

class scratch_folder {
public:
    scratch_folder() {
        if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error{"cannot make " + path_};
    }
    scratch_folder(const scratch_folder&) = delete;
    scratch_folder& operator=(const scratch_folder&) = delete;
    ~scratch_folder() { std::filesystem::remove_all(path_); }

    const std::string& path() const { return path_; }

    /// Returns the file's path.
    std::string write(const std::string& name, const std::string& bytes) const {
        std::string file = path_ + '/' + name;
        std::ofstream{file, std::ios::binary} << bytes;
        return file;
    }

private:
    std::string path_ = std::filesystem::temp_directory_path() / "kurier-XXXXXX";
};

}  // namespace security
