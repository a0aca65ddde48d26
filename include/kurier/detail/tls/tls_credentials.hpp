#pragma once

#include <openssl/ssl.h>

#include <cstddef>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

#include <kurier/detail/tls/tls_store.hpp>
#include <kurier/security_config.hpp>

namespace kurier::detail {

/// Whom to trust and who to be, as the settings and their files say at one moment. Functions throw `config_error`.
class tls_credentials {
public:
    explicit tls_credentials(const tls_config& tls) {
        std::error_code not_there;
        if (std::filesystem::is_directory(tls.ca_location, not_there)) {
            ca_directory_ = tls.ca_location;
        } else if (tls.ca_location != "probe") {  // librdkafka's word for the system's roots.
            add_file(authorities_, "ssl.ca.location", tls.ca_location);
        }
        add_text(authorities_, "ssl.ca.pem or ssl.truststore.certificates", tls.ca_pem);
        add_file(authorities_, "ssl.truststore.location", tls.truststore_location);
        add_file(revocations_, "ssl.crl.location", tls.crl_location);

        add_file(chains_, "ssl.keystore.location", tls.keystore_location);
        add_file(chains_, "ssl.certificate.location", tls.certificate_location);
        add_text(chains_, "ssl.certificate.pem or ssl.keystore.certificate.chain", tls.certificate_pem);
        add_file(keys_, "ssl.key.location", tls.key_location);
        add_text(keys_, "ssl.key.pem or ssl.keystore.key", tls.key_pem);

        for (const sources* rivals : {&chains_, &keys_}) {
            if (rivals->size() > 1) rivals->front().refuse("and " + rivals->back().name() + " are both set: keep one");
        }
        if (chains_.empty() && !keys_.empty())
            keys_.front().refuse("needs a certificate: set ssl.certificate.location");
    }

    void install(SSL_CTX& context, const tls_config& tls) const {
        install_authorities(context, tls);
        if (!revocations_.empty()) install_revocations(context);
        if (!chains_.empty()) install_identity(context, tls);
        ERR_clear_error();
    }

    friend bool operator==(const tls_credentials&, const tls_credentials&) = default;

private:
    using sources = std::vector<tls_source>;

    static void add_file(sources& to, const std::string& setting, const std::string& path) {
        if (!path.empty()) to.push_back(tls_source::from_file(setting, path));
    }

    static void add_text(sources& to, const std::string& setting, const std::string& text) {
        if (!text.empty()) to.push_back({setting, {}, text});
    }

    static void require(long result, const std::string& what) {
        if (result != 1) throw config_error{what + " cannot be used: " + take_openssl_error()};
    }

    void install_authorities(SSL_CTX& context, const tls_config& tls) const {
        if (!ca_directory_.empty()) {
            require(SSL_CTX_load_verify_locations(&context, nullptr, ca_directory_.c_str()), "ssl.ca.location");
        } else if (authorities_.empty()) {
            require(SSL_CTX_set_default_verify_paths(&context), "the system's root certificates");
        }
        X509_STORE* trusted = SSL_CTX_get_cert_store(&context);
        // As in Java, any certificate that is listed is trusted, be it a root or not.
        X509_STORE_set_flags(trusted, X509_V_FLAG_PARTIAL_CHAIN);
        const tls_password password{"ssl.truststore.password", tls.truststore_password};
        for (const tls_source& source : authorities_) {
            const tls_store store = read_store(source, password, password, tls_wanted::certificates);
            if (store.certificates.empty()) source.refuse("holds no certificate");
            for (const auto& each : store.certificates)
                require(X509_STORE_add_cert(trusted, each.get()), source.name());
        }
    }

    // As in librdkafka, only the broker's own certificate is checked, and its issuer must have a list.
    void install_revocations(SSL_CTX& context) const {
        const tls_source& source = revocations_.front();
        X509_STORE* trusted = SSL_CTX_get_cert_store(&context);
        for (const auto& each : read_revocation_lists(source)) {
            require(X509_STORE_add_crl(trusted, each.get()), source.name());
        }
        require(X509_STORE_set_flags(trusted, X509_V_FLAG_CRL_CHECK), source.name());
    }

    void install_identity(SSL_CTX& context, const tls_config& tls) const {
        const auto open = [&](const tls_source& source, tls_wanted wanted) {
            const tls_password for_store{"ssl.keystore.password", tls.keystore_password};
            const tls_password for_key{"ssl.key.password", tls.key_password};
            if (is_jks(source)) return read_store(source, for_store, for_key, wanted);
            // The other formats have one password. Tools differ on which of the two it is, so either will do.
            const bool only_store = for_key.value.empty() && !for_store.value.empty();
            const bool only_key = for_store.value.empty() && !for_key.value.empty();
            return read_store(source, only_key ? for_key : for_store, only_store ? for_store : for_key, wanted);
        };
        const tls_source& chain = chains_.front();
        const tls_source& key = keys_.empty() ? chain : keys_.front();
        tls_store store = open(chain, keys_.empty() ? tls_wanted::certificates_and_key : tls_wanted::certificates);
        if (!keys_.empty()) store.key = open(key, tls_wanted::certificates_and_key).key;

        if (store.certificates.empty()) chain.refuse("holds no certificate");
        if (!store.key)
            key.refuse(keys_.empty() ? "holds no private key: set ssl.key.location" : "holds no private key");
        if (X509_check_private_key(store.certificates.front().get(), store.key.get()) != 1) {
            key.refuse("holds a key that does not belong to the first certificate in " + chain.name());
        }
        require(SSL_CTX_use_certificate(&context, store.certificates.front().get()), chain.name());
        require(SSL_CTX_use_PrivateKey(&context, store.key.get()), key.name());
        for (std::size_t i = 1; i < store.certificates.size(); ++i) {
            require(SSL_CTX_add1_chain_cert(&context, store.certificates[i].get()), chain.name());
        }
    }

    std::string ca_directory_;
    sources authorities_;
    sources revocations_;  ///< At most one.
    sources chains_;       ///< At most one.
    sources keys_;         ///< At most one; with none, the chain's source holds the key.
};

}  // namespace kurier::detail
