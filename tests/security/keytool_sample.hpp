#pragma once

#include <string>

#include <kurier/detail/sasl/base64.hpp>

namespace security::keytool_sample {

inline constexpr const char* store_password = "hunter2-ä€😀";
inline constexpr const char* key_password = "hunter2-ключ";

/// From JDK 17: keytool -genkeypair -keyalg EC -dname CN=sample -alias a -storetype JKS, with the passwords above.
inline std::string bytes() {
    constexpr const char* text =
        "/u3+7QAAAAIAAAABAAAAAQABYQAAAaLGP2QDAAAAfzB9MA4GCisGAQQBKgIRAQEFAARra8EXKxSmKMhUOEQBdMCs4CDf/oFBE+D7K6HW8fW7"
        "t1GaiOIms0uehsL+hlUprABzeVuav3Ur9Fpk+g3kxuVHN23k+7Yv3tcYuZz7G9FtCLh8C+OXYSQT1tdgzU0hyaX9bNAZaRlQzLqSdTEAAAAB"
        "AAVYLjUwOQAAAT0wggE5MIHgoAMCAQICCQCMpRii5i/pgDAKBggqhkjOPQQDAjARMQ8wDQYDVQQDEwZzYW1wbGUwHhcNMjYxMjMwMDkxOTMy"
        "WhcNMjcwMzMwMDkxOTMyWjARMQ8wDQYDVQQDEwZzYW1wbGUwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNCAAQUS9tvKaC2FolrYY5s2osPqWCU"
        "ZCaZTcEcWeJJW1hi+j1foNLO9VzjeAth7W1VDCAJCmuuFDmm6kDBYb7HT72yoyEwHzAdBgNVHQ4EFgQUEI7OHmE9Wkm32H173xS3Vuqz0PQw"
        "CgYIKoZIzj0EAwIDSAAwRQIgFeN1uGIQnoRoEEE/FORCzrWIqILLyIVyxRLQSJhJha8CIQDt5wew+J7fv8JxGE0vsmZph8Ucg/DZIhqxAGqK"
        "qlSEuko85DbDNJLfgBU8PL6Pd6igZruk";
    return kurier::detail::from_base64(text).value();
}

}  // namespace security::keytool_sample
