#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/http/curl_client.hpp>
#include <kurier/detail/sign_in/fetch_io.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// The real network, files and clock.
class system_io final : public fetch_io {
public:
    static constexpr std::size_t max_file_bytes = std::size_t{16} << 20;

    http_reply send(const http_request& request) override { return http_.send(request); }

    timestamp now() override { return instant::now().wall; }

    bool has_file(const std::string& path) override { return access(path.c_str(), F_OK) == 0; }

    std::optional<std::string> bytes_of(const std::string& name, const std::string& path) override {
        if (!has_file(path) && (errno == ENAMETOOLONG || settings::holds_credentials(path))) {
            settings::refuse({name, " must name a file, but holds a key or a token"});
        }
        const auto refuse = [&](const std::string& why) { settings::refuse({name, " (", printable(path), ") ", why}); };
        const auto close = [](std::FILE* open) { return std::fclose(open); };
        const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen(path.c_str(), "rbe"), close};
        if (!file && (errno == ENOENT || errno == ENOTDIR)) return std::nullopt;

        std::string bytes;
        char block[4096];
        while (const std::size_t size = file ? std::fread(block, 1, sizeof block, file.get()) : 0) {
            if (bytes.append(block, size).size() > max_file_bytes) refuse("is larger than 16 MiB");
        }
        if (!file || std::ferror(file.get()) != 0) refuse("cannot be read: " + std::generic_category().message(errno));
        return bytes;
    }

    void cancel() noexcept { http_.cancel(); }

private:
    curl_client http_;
};

}  // namespace kurier::detail
