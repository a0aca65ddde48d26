#pragma once

#include <string_view>

#include <kurier/detail/oauth/https_files.hpp>
#include <kurier/detail/registry/registry_options.hpp>

// The settings under "schema.registry.ssl.". Functions throw `config_error`.
namespace kurier::detail {

inline constexpr std::string_view registry_tls_files =
    "ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem ssl.key.location ssl.key.pem "
    "ssl.keystore.certificate.chain ssl.keystore.key ssl.keystore.location ssl.truststore.certificates "
    "ssl.truststore.location";

/// Those under Java's names, which Java uses for the token service too.
inline https_files::sources java_tls_sources(const registry_options& options) {
    const settings::setting keystore = options.find("schema.registry.ssl.keystore.location");
    return {
        key_material::from(options.find("ssl.truststore.location"), options.find("ssl.truststore.certificates")),
        key_material::from(keystore, options.find("ssl.keystore.certificate.chain")),
        key_material::from(keystore, options.find("ssl.keystore.key")),
        password_of(options.find("schema.registry.ssl.truststore.password")),
        password_of(options.find("schema.registry.ssl.keystore.password")),
        password_of(options.find("schema.registry.ssl.key.password")),
    };
}

inline https_files::sources registry_tls_sources(const registry_options& options) {
    https_files::sources all = java_tls_sources(options);
    const auto add = [&](key_material& to, std::string_view file, std::string_view text) {
        const key_material other = key_material::from(options.find(file), options.find(text));
        if (other.empty()) return;
        if (!to.empty()) settings::refuse({to.setting, " and ", other.setting, " are both set: keep one"});
        to = other;
    };
    add(all.authorities, "ssl.ca.location", "ssl.ca.pem");
    add(all.chain, "ssl.certificate.location", "ssl.certificate.pem");
    add(all.key, "ssl.key.location", "ssl.key.pem");
    if (all.chain.empty() && !all.key.empty()) {
        settings::refuse({all.key.setting, " needs a certificate: set schema.registry.ssl.certificate.location"});
    }
    if (all.key.empty()) all.key = all.chain;  // One file may hold both.
    return all;
}

/// Whom to trust at the registry, and who to be.
class registry_tls {
public:
    registry_tls(const registry_options& options, store_reader reader) : files_(registry_tls_sources(options), reader) {
        const settings::setting certificate = options.find("enable.ssl.certificate.verification");
        verify_certificate_ = read_flag(certificate, true);
        if (!verify_certificate_) warn_of(options, certificate, "certificate");

        const settings::setting host = options.find("ssl.endpoint.identification.algorithm");
        verify_host_ = !settings::same_ignoring_case(host.value, "none");
        if (!verify_host_) {
            warn_of(options, host, "host name");
        } else if (!host.value.empty() && !settings::same_ignoring_case(host.value, "https")) {
            settings::refuse({settings::bad_value(host, "https or none")});
        }
    }

    /// With what the files hold now.
    https_credentials read(fetch_io& io) const {
        https_credentials made = files_.read(io);
        made.verify_certificate = verify_certificate_;
        made.verify_host = verify_host_;
        return made;
    }

private:
    static void warn_of(const registry_options& options, const settings::setting& given, std::string_view what) {
        warn(options.all().log, settings::join({given.name, " turns off the check of the schema registry's ", what,
                                                ", so another server can pose as it"}));
    }

    https_files files_;
    bool verify_certificate_ = true;
    bool verify_host_ = true;
};

}  // namespace kurier::detail
