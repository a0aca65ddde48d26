#pragma once

#include <exception>
#include <memory>
#include <string>

#include <kurier/detail/registry/id_source.hpp>
#include <kurier/detail/registry/lookup_error.hpp>
#include <kurier/detail/registry/schema_lookup.hpp>
#include <kurier/detail/sign_in/system_io.hpp>
#include <kurier/detail/util/worker.hpp>

namespace kurier::detail {

/// The shell around a `schema_lookup`: threads, the network, files and the clock.
class background_lookup final : public id_source {
public:
    /// Throws `config_error`.
    background_lookup(const config& settings, bool for_key, const schema_describer& describe, store_reader read_store)
        : shared_(std::make_shared<shared_with_jobs>(settings, for_key, describe, read_store)) {}

    background_lookup(const background_lookup&) = delete;
    background_lookup& operator=(const background_lookup&) = delete;
    ~background_lookup() override { shared_->io.cancel(); }

    void stop() noexcept override { shared_->io.cancel(); }

    void ask(const std::string& topic, receiver receive) override {
        threads_.post([shared = shared_, topic, receive = std::move(receive)] { receive(shared->find(topic)); });
    }

private:
    struct shared_with_jobs {
        shared_with_jobs(const config& settings, bool for_key, const schema_describer& describe,
                         store_reader read_store)
            : lookup(settings, for_key, describe, read_store, io) {}

        id_answer find(const std::string& topic) noexcept {
            try {
                return {.frame = lookup.find(topic, io)};
            } catch (const lookup_error& error) {
                const auto words = [&] { return std::string{error.what()}; };
                return {.failed = because(error.code(), words), .temporary = error.temporary()};
            } catch (...) {
                const shared_text cause = text_of("looking up a schema", std::current_exception());
                return {.failed = {errc::out_of_memory, cause}, .temporary = true};
            }
        }

        system_io io;
        schema_lookup lookup;
    };

    std::shared_ptr<shared_with_jobs> shared_;
    worker threads_{"kurier-registry", 4};  // So that a slow answer about one subject holds up no other.
};

}  // namespace kurier::detail
