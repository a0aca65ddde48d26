#pragma once

// A small service in several files, built in each compile mode.

#include <string_view>

#include <kurier/compressor.hpp>

/// Claims to be LZ4, and copies. It links nothing, and only a cluster that is given the same class can read it.
struct verbatim_compressor : kurier::no_compressor {
    static constexpr kurier::compression_type type() noexcept { return kurier::compression_type::lz4; }
};

/// Sends one record to each of the topics "greetings", "orders" and "payments", and one more order through a spool.
/// Throws if anything fails.
void run_service(std::string_view bootstrap_servers);
