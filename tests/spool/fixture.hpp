#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>

#include <kurier/spool.hpp>

#include "producer/fixture.hpp"

namespace producer_tests::spooling {

namespace fs = std::filesystem;

/// Each file's bytes, by name.
using files = std::map<std::string, std::string>;

inline files files_in(const fs::path& folder) {
    files all;
    for (const fs::directory_entry& each : fs::directory_iterator{folder}) {
        std::ifstream in{each.path(), std::ios::binary};
        all[each.path().filename()] = std::string{std::istreambuf_iterator<char>{in}, {}};
    }
    return all;
}

inline void put_files(const fs::path& folder, const files& all) {
    fs::remove_all(folder);
    fs::create_directories(folder);
    for (const auto& [name, bytes] : all) std::ofstream{folder / name, std::ios::binary} << bytes;
}

struct with_directory : fixture {
    with_directory() : fixture({.auto_create_topics = false}) {
        std::string pattern = fs::temp_directory_path() / "kurier-spool-XXXXXX";
        home = ::mkdtemp(pattern.data());
        options.directory = home / "var" / "spool";
        options.max_bytes = 1 << 20;
    }

    with_directory(const with_directory&) = delete;
    with_directory& operator=(const with_directory&) = delete;
    ~with_directory() { fs::remove_all(home); }

    void set_running(bool running) {
        for (std::int32_t id = 0; id < 3; ++id) running ? brokers.start_broker(id) : brokers.stop_broker(id);
    }

    /// The values `from` to `to - 1`, each with itself as its checkpoint.
    static void append_numbers(spool& to_disk, int from, int to, std::int32_t partition = 0,
                               std::string_view topic = "t") {
        for (const std::string& value : numbers(from, to))
            REQUIRE_FALSE(to_disk.append({.topic = topic, .key = "k", .value = value, .partition = partition}, value));
    }

    /// Ends a spool that is at rest, and leaves its files as a kill would have.
    void kill(std::optional<spool>& running) const {
        const files left = files_in(options.directory);
        running.reset();
        put_files(options.directory, left);
    }

    /// A handler that adds to `outcomes`, with the record's bytes.
    detail::outcome_handler keep_refused() {
        return [this](error_code error, const delivery& of) { outcomes.add({error, detail::with_own_record(of)}); };
    }

    error_code failure_to_open() const {
        try {
            const spool opened{settings, options};
        } catch (const boost::system::system_error& error) {
            CHECK_THAT(error.what(), ContainsSubstring(options.directory));
            return error.code();
        }
        return {};
    }

    fs::path home;
    spool_options options;
};

}  // namespace producer_tests::spooling
