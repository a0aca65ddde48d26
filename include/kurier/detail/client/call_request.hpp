#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/requests/topic_creation.hpp>
#include <kurier/detail/txn/transaction_requests.hpp>
#include <kurier/detail/wire/id_set.hpp>
#include <kurier/time.hpp>
#include <kurier/transaction.hpp>

namespace kurier::detail {

/// What a caller wants of the I/O side.
struct call_request {
    enum class kind : std::uint8_t {
        flush,
        close,
        connect,
        find_topic,
        create_topic,
        resolve_schemas,
        capacity,
        init,
        send_offsets,
        commit,
        abort
    };

    kind what = kind::flush;
    std::string topic{};                                   ///< For `find_topic` and `resolve_schemas`.
    group_metadata group{};                                ///< For `send_offsets`,
    std::vector<partition_offset> offsets{};               ///< as are these.
    transaction_requests::maker make_requests = nullptr;   ///< For `init`.
    new_topic to_create{};                                 ///< For `create_topic`,
    decltype(&make_topic_creator) make_creator = nullptr;  ///< as is this.
    id_set ids = 0;                                        ///< For `resolve_schemas`.

    static call_request find_topic(std::string name) noexcept {
        return {.what = kind::find_topic, .topic = std::move(name)};
    }

    static call_request resolve_schemas(std::string name, id_set which = key_id | value_id) noexcept {
        return {.what = kind::resolve_schemas, .topic = std::move(name), .ids = which};
    }

    static call_request create_topic(new_topic wanted) noexcept {
        return {.what = kind::create_topic, .to_create = std::move(wanted), .make_creator = make_topic_creator};
    }

    static call_request init() noexcept { return {.what = kind::init, .make_requests = make_transaction_manager}; }

    static call_request send_offsets(std::vector<partition_offset> of_group, group_metadata consumer) noexcept {
        return {.what = kind::send_offsets, .group = std::move(consumer), .offsets = std::move(of_group)};
    }

    bool flushes() const noexcept { return what == kind::flush || what == kind::close || what == kind::commit; }
};

}  // namespace kurier::detail
