#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <kurier/detail/config/store_reader.hpp>
#include <kurier/detail/oauth/key_material.hpp>
#include <kurier/detail/tls/tls_pem.hpp>

namespace kurier::detail {

/// The certificates and the key for an HTTPS service, which libcurl takes as PEM. Functions throw `config_error`.
class https_files {
public:
    struct sources {
        key_material authorities{};
        key_material chain{};
        key_material key{};
        key_store::password truststore_password{};
        key_store::password keystore_password{};
        key_store::password key_password{};
    };

    /// With no `reader`, only PEM can be used.
    https_files(sources given, store_reader reader) : given_(std::move(given)), reader_(reader) {
        if (given_.key_password.value.empty() && !given_.keystore_password.value.empty())
            given_.key_password = given_.keystore_password;
        std::string& path = given_.authorities.path;
        if (path == "probe") path.clear();  // librdkafka's word for the system's roots.
        std::error_code not_there;
        if (std::filesystem::is_directory(path, not_there)) ca_directory_ = std::exchange(path, {});
    }

    bool has_certificate() const noexcept { return !given_.chain.empty(); }

    /// What the files hold now.
    https_credentials read(fetch_io& io) const {
        https_credentials made{.ca_directory = ca_directory_};
        if (!given_.authorities.empty()) {
            const key_store::password& password = given_.truststore_password;
            made.ca_pem = certificates_in(io, given_.authorities, {.for_store = password, .for_key = password});
        }
        if (!has_certificate()) return made;

        // A store says which certificates are the key's only when it is asked for the key.
        const bool has_key = !given_.chain.path.empty() && given_.chain.path == given_.key.path;
        made.identity_pem = certificates_in(io, given_.chain, own_store(has_key));
        add_key(io, made);
        return made;
    }

private:
    key_store own_store(bool wants_key) const {
        return {.for_store = given_.keystore_password, .for_key = given_.key_password, .wants_key = wants_key};
    }

    std::vector<pem_block> blocks_in(fetch_io& io, const key_material& source, key_store store) const {
        store.setting = source.setting;
        store.path = source.path;
        store.bytes = source.read(io);
        if (reader_ == nullptr && store.bytes.find("-----BEGIN ") == std::string::npos) {
            source.refuse(
                "is not PEM. A JKS or PKCS#12 store needs OpenSSL: make the transport policy tls_transport or "
                "runtime_transport, or give PEM");
        }
        std::optional<std::vector<pem_block>> blocks = split_pem(reader_ != nullptr ? reader_(store) : store.bytes);
        if (!blocks) source.refuse("has a PEM block that is cut short");
        return std::move(*blocks);
    }

    std::string certificates_in(fetch_io& io, const key_material& source, key_store store) const {
        std::string all;
        for (const pem_block& block : blocks_in(io, source, std::move(store))) {
            if (block.label.ends_with("CERTIFICATE")) all += block.text;
        }
        if (all.empty()) source.refuse("holds no certificate");
        return all;
    }

    void add_key(fetch_io& io, https_credentials& made) const {
        if (given_.key.empty()) settings::refuse({given_.chain.setting, " needs a key: set ssl.keystore.key"});
        for (const pem_block& block : blocks_in(io, given_.key, own_store(true))) {
            if (!block.label.ends_with("PRIVATE KEY")) continue;
            made.identity_pem += block.text;
            if (!block.encrypted()) return;
            made.key_password = given_.key_password.value;
            if (!made.key_password.empty()) return;
            given_.key.refuse("has an encrypted key, and " + given_.key_password.setting + " is not set");
        }
        given_.key.refuse("holds no private key");
    }

    sources given_;
    store_reader reader_;
    std::string ca_directory_;
};

}  // namespace kurier::detail
