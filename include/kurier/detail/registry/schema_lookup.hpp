#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <new>
#include <string>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/store_reader.hpp>
#include <kurier/detail/registry/setting_names.hpp>
#include <kurier/detail/registry/subject_lookup.hpp>
#include <kurier/detail/sign_in/fetch_io.hpp>

namespace kurier::detail {

/// Finds the id of one serializer's schema, for any topic.
class schema_lookup {
public:
    /// Throws `config_error`. It reads the user's files to check them, makes no request, and borrows nothing.
    /// `read_store` may be null.
    schema_lookup(const config& settings, bool for_key, const schema_describer& describe, store_reader read_store,
                  fetch_io& io)
        : choice_(read_schema_choice(checked_registry_options(settings), for_key)),
          registry_(read_registry_settings(registry_options{settings}, read_store, io)),
          local_(describe(choice_.options)) {
        check_local_schema();
    }

    /// Blocks, and several threads may call it at once. Throws `lookup_error` or `std::bad_alloc`. It tries each
    /// address once, from the one that last answered, and never sleeps.
    schema_frame find(const std::string& topic, fetch_io& io) {
        const std::size_t first = current_;
        const std::size_t count = registry_.addresses.size();
        errc code = errc::schema_registry_failed;
        std::string causes;
        for (std::size_t step = 0; step < count; ++step) {
            const std::size_t index = (first + step) % count;
            try {
                schema_frame frame = find_at(registry_.addresses[index], topic, io);
                current_ = index;
                return frame;
            } catch (const lookup_error& error) {
                if (!error.temporary() && error.code() != errc::schema_registry_failed) {
                    current_ = index;
                    throw;
                }
                if (error.temporary()) code = errc::connection_failed;
                if (!causes.ends_with(error.what())) causes += (causes.empty() ? "" : "; ") + std::string{error.what()};
            }
        }
        throw lookup_error{code, causes};
    }

private:
    void check_local_schema() const {
        if (!settings::is_utf8(local_.text)) settings::refuse({"the schema is not UTF-8"});
        if (choice_.strategy == subject_strategy::topic || !local_.record_name.empty()) return;
        settings::refuse({choice_.strategy_setting, " needs the name of a record, but the schema has no ",
                          local_.type == "JSON" ? "title" : "name"});
    }

    schema_frame find_at(const registry_address& address, const std::string& topic, fetch_io& io) const {
        const std::string subject = choice_.subject(topic, local_.record_name);
        try {
            registry_client client{registry_, address, io};
            return subject_lookup{client, choice_, local_, subject}.run();
        } catch (const lookup_error&) {
            throw;
        } catch (const std::bad_alloc&) {
            throw;
        } catch (const std::exception& error) {  // Such as a certificate's file that has gone.
            throw lookup_error{errc::schema_registry_failed, "the subject \"" + printable(subject) +
                                                                 "\" cannot be looked up: " + printable(error.what())};
        }
    }

    schema_choice choice_;
    registry_settings registry_;
    local_schema local_;
    std::atomic<std::size_t> current_ = 0;
};

}  // namespace kurier::detail
