#pragma once

// The two accounts that the checker compares: what the application was told, and what the brokers stored.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <kurier/delivery.hpp>
#include <kurier/error.hpp>

#include "world.hpp"

namespace sim {

/// Orders what happens at one instant.
using tick = std::uint64_t;

struct sent_record {
    std::size_t producer = 0;  ///< A run may go through several.
    std::size_t writer =
        0;  ///< Which of its writers sent it, from 1. Order holds only among records that agree in this.
    std::optional<std::size_t> transaction{};
    std::string topic{};
    std::optional<std::string> key{};
    std::optional<std::string> key_with_id{};  ///< As it is to be stored.
    std::string value{};                       ///< It starts with the record's number.
    std::optional<std::int32_t> partition{};
    bool has_callback = true;
    bool bad = false;  ///< A broker has reason to refuse it.

    tick began = 0;
    tick decided = 0;     ///< When it was accepted, refused or taken back.
    bool waited = false;  ///< For room.
    bool taken_back = false;
    kurier::error_code refusal{};
    std::optional<kurier::persistence> cancelled_as{};
    std::optional<time_point> accepted{};
    duration excused{};  ///< While it was on its way.
    int callbacks = 0;
    time_point reported{};
    tick reported_tick = 0;
    kurier::error_code error{};
    kurier::delivery outcome{};
};

/// A flush or a close, or the end of a transaction, which also tells of failures.
struct flush_call {
    std::size_t producer = 0;
    tick began = 0;
    tick ended = 0;
    kurier::error_code result{};
    bool is_abort = false;
};

struct purge_call {
    std::size_t producer = 0;
    tick made = 0;
    std::optional<std::string> topic{};
};

struct transaction {
    enum class fate : std::uint8_t { never_committed, commit_asked, committed, aborted };

    fate told = fate::never_committed;
    bool offsets_accepted = false;
    bool offsets_visible = false;
    bool offsets_need_fencing = false;
};

struct log_entry {
    std::int64_t offset;
    std::int64_t producer_id;
    std::optional<std::string> key;
    std::string value;
    bool visible;  ///< To a reader of committed records.
};

/// A partition as it was at the end of the run, or just before a fault destroyed some of it.
struct stored_log {
    std::string topic;
    std::int32_t partition;
    bool lost_producer_state;
    std::vector<log_entry> entries;
};

/// The value of the records that other programs write.
inline constexpr std::string_view stranger = "stranger";

struct history {
    tick next_tick() { return ++ticks; }

    std::vector<sent_record> records;
    std::vector<flush_call> flushes;
    std::vector<purge_call> purges;
    std::vector<transaction> transactions;
    std::vector<stored_log> logs;
    bool loss_is_plausible = false;  ///< A broker has lost records, or has given reason to think so.
    int loss_reports = 0;
    int failures_without_callback = 0;
    tick ticks = 0;
};

}  // namespace sim
