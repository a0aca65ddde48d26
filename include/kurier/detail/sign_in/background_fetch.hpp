#pragma once

#include <chrono>
#include <exception>
#include <memory>
#include <string>
#include <system_error>
#include <utility>

#include <kurier/detail/sasl/credential_cache.hpp>
#include <kurier/detail/sign_in/system_io.hpp>
#include <kurier/detail/util/worker.hpp>

namespace kurier::detail {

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
