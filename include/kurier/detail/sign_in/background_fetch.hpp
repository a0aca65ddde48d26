#pragma once

#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>

#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/http/curl_client.hpp>
#include <kurier/detail/sasl/credential_cache.hpp>
#include <kurier/detail/sign_in/fetch_io.hpp>
#include <kurier/detail/util/worker.hpp>

// The shell around a fetch of credentials: a thread, the network, files and the clock.
namespace kurier::detail {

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

/// A `credential_cache` that calls `source.fetch(fetch_io&)` on another thread, one call at a time. That gives
/// credentials, or throws an exception whose text holds no secret. `who` names the way to sign in, for messages.
template <class Cache, class Source>
Cache fetched_in_background(Source source, const std::string& who, logger log) {
    struct job_state {
        Source source;
        system_io io{};

        typename Cache::answer fetch() try { return source.fetch(io); } catch (const service_error& error) {
            return fetch_failure{error.what(), error.temporary()};
        } catch (const std::exception& error) {
            return fetch_failure{error.what()};
        }
    };
    struct owner {
        explicit owner(Source&& given) : state(new job_state{std::move(given)}) {}
        owner(const owner&) = delete;
        owner& operator=(const owner&) = delete;
        ~owner() { state->io.cancel(); }

        std::shared_ptr<job_state> state;
        worker thread;
    };
    const auto fetch = [self = std::make_shared<owner>(std::move(source))](const typename Cache::receiver& receive) {
        try {
            self->thread.post([state = self->state, receive] { receive(state->fetch()); });
        } catch (const std::system_error& error) {
            receive(fetch_failure{std::string{"no thread could be started: "} + error.what(), true});
        }
    };
    // Each request has a time limit of its own. This one is for a file that never answers.
    constexpr std::chrono::minutes answer_timeout{15};
    return {fetch, "signing in with " + who + " failed: ", answer_timeout, std::move(log)};
}

}  // namespace kurier::detail
