#pragma once

// Opens a spool's files on the simulator's disk, and reads all that it would send, with no broker and no thread.

#include <map>
#include <set>
#include <string>

#include <kurier/detail/spool/backlog.hpp>

#include "sim/spool_disk.hpp"

namespace spool_files {

using files = std::map<std::string, std::string>;

struct contents {
    std::multiset<std::string> values{};  ///< The refused ones too.
    std::optional<std::string> checkpoint{};
    std::uint64_t told_lost = 0;
};

/// Throws `spool_error`.
inline contents read_all(const files& given) {
    using namespace kurier::detail;
    sim::world world{0, false};
    sim::machine machine{world};
    machine.limit_bytes = 1 << 20;
    for (const auto& [name, bytes] : given) {
        machine.files[name] = std::make_shared<sim::machine::inode>();
        machine.files[name]->cached.assign(as_bytes(bytes).begin(), as_bytes(bytes).end());
    }
    sim::mortal_disk disk{world, machine, 0, {}};
    if (const auto state = state_files{disk}.last()) disk.boot = state->boot_id;

    static const kurier::config settings{.log = {.level = kurier::log_level::off}};
    spool_store store{disk, settings, {.max_bytes = 64 << 10}, {}};
    spool_reports reports{settings, 0, nullptr, nullptr};
    backlog records{store, reports};

    contents found{.checkpoint = store.ring.head().checkpoint};
    const auto take = [&](const entry& record) {
        byte_reader in{record.payload};
        found.values.emplace(*read_payload(in).value);
        if (record.kind == entry::has_refusal) refusal_note::decode(*record.note);
    };
    for (auto& [key, queue] : records.state().queues) {
        while (records.first_batch(queue, 1000) != nullptr) records.consume_first(queue, take);
    }
    while (records.has_unread()) {
        if (const entry* const record = records.read_next()) take(*record);
    }
    records.save();
    found.told_lost = reports.counted().lost_records;
    return found;
}

}  // namespace spool_files
