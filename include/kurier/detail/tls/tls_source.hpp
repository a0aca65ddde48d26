#pragma once

#include <openssl/x509.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <system_error>
#include <vector>

#include <kurier/detail/tls/openssl.hpp>
#include <kurier/error.hpp>

// What the readers of certificates and keys take, and what they give.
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

}  // namespace kurier::detail
