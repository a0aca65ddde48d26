#pragma once

#include <getopt.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <kurier/config.hpp>
#include <kurier/partitioner.hpp>
#include <kurier/spool_options.hpp>

namespace console {

inline constexpr std::string_view usage = R"(usage: console_producer -b BROKERS -t TOPIC [OPTION...] [FILE...]

Sends each line of the files, or of standard input, as a record, with every byte but its \n. Empty lines are skipped.

  -b HOST:PORT,...  Brokers to ask first
  -t TOPIC          Topic
  -p NUMBER         Partition. Default: by key, as in Java; for kcat's, -X partitioner=consistent_random
  -K DELIMITER      What comes before this in a line is the key
  -k KEY            The key of every record that has none by -K
  -D DELIMITER      Split at this instead of at \n; for Windows' text, -D '\r\n'
  -W                Send each file, or standard input, whole as one record
  -P                As in kcat: send each named file whole, unless -l, -K or -D asks for lines
  -l                Send lines, even with -P
  -H NAME[=VALUE]   A header for every record; may be repeated
  -Z                Send empty keys and values as null
  -c COUNT          Stop after this many records
  -T                Copy what is sent to standard output, as tee does
  -z CODEC          none, gzip, snappy, lz4 or zstd
  -F FILE           Settings, in Java's or librdkafka's names; other options override them
  -N PREFIX         Read only the names in that file that begin with this, such as kafka.producer.
  -I PREFIX         Import settings from the environment, over the file's: with KAFKA_, KAFKA_LINGER_MS is linger.ms
  -X NAME=VALUE     One setting, or a topic's as topic[TOPIC].NAME; may be repeated. `-X dump` prints them all
  -m SECONDS        How long to wait for the topic at the start. Default: 10
  -E                Go on if the brokers do not answer at the start, or the buffer stays full
  -S FORMAT         Print metrics at the end, as json or prometheus
  -q                Print no progress and no summary
  -v                Log more; twice logs everything
  -d CONTEXTS       Log in detail about broker, metadata, protocol, msg or all, with commas between
  -V                Print the version
  -e, -u            Accepted, as in kcat; they are always on

To send one file exactly once, through outages, kills and rotation:

  -s, --spool DIRECTORY   Keep records there until Kafka has them, and go on in the file where the last run stopped
  -B, --spool-size BYTES  The most that the spool takes, such as 500M; reading waits while it is full. Default: 1G
  -f, --follow            Wait for more lines at the file's end, as tail -F does
  -w, --finished          The file will not grow, so send its last line even if that has no delimiter

With -s, no broker is needed at the start. -m is how long to wait at the end while nothing is delivered; -E: for ever.

A delimiter may hold \n, \r, \t, \\ and \xNN. With transactional.id set, all records form one transaction.
Ctrl-C stops reading and waits for what was read, or aborts the transaction; a second Ctrl-C gives up waiting.
Exit status: 0 if every record was delivered, 1 if not, 2 for a mistake in options or settings,
3 if none failed but some still wait in the spool.
)";

struct options {
    kurier::config config;
    std::string topic;
    std::optional<std::int32_t> partition;
    std::string key_delimiter;
    std::string delimiter;
    std::vector<std::pair<std::string, std::optional<std::string>>> headers;
    std::chrono::seconds patience{10};
    std::string metrics_format;
    std::vector<std::string> files;
    bool empty_is_null = false;
    bool quiet = false;
    bool dump = false;
    bool help = false;
    std::optional<std::string> fixed_key;
    std::uint64_t most_records = 0;  ///< 0: no limit.
    bool whole = false;
    bool as_kcat = false;
    bool lines = false;
    bool tee = false;
    bool persists = false;
    bool version = false;
    bool spools = false;
    kurier::spool_options spool;
    bool follows = false;
    bool finished = false;

    /// Whether the input is, or may yet be, a file that can be read again.
    bool can_resume() const {
        std::error_code unknown;
        return files.front() != "-" && !std::filesystem::is_other(files.front(), unknown);
    }

    /// Where to cut a file; nowhere if this is empty.
    std::string delimiter_for(const std::string& path) const {
        if (!delimiter.empty()) return delimiter;
        const bool whole_as_in_kcat = as_kcat && path != "-" && !lines && key_delimiter.empty();
        return whole || whole_as_in_kcat ? "" : "\n";
    }
};

inline std::optional<int> to_number(std::string_view text, int base = 10) {
    int number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

inline int number_from(int least, std::string_view text, const std::string& flag) {
    const std::optional<int> number = to_number(text);
    if (!number || *number < least)
        throw std::invalid_argument{flag + " needs a whole number from " + std::to_string(least)};
    return *number;
}

inline std::uint64_t to_spool_size(std::string_view text) {
    constexpr std::array<std::string_view, 5> units{"", "K", "M", "G", "T"};
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    const auto* const unit = std::ranges::find(units, std::string_view{end, text.data() + text.size()});
    const auto shift = 10 * (unit - units.begin());
    if (error != std::errc{} || unit == units.end() || number > UINT64_MAX >> shift || number << shift < 65536)
        throw std::invalid_argument{"-B needs a size from 64K: a whole number of bytes, or with K, M, G or T"};
    return number << shift;
}

inline std::string to_delimiter(std::string_view text) {
    constexpr std::string_view letters = "nrt\\";
    constexpr std::string_view meanings = "\n\r\t\\";
    if (text.empty()) throw std::invalid_argument{"a delimiter cannot be empty"};
    std::string bytes;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] != '\\' || at + 1 == text.size()) {
            bytes += text[at];
        } else if (const std::size_t known = letters.find(text[++at]); known != std::string_view::npos) {
            bytes += meanings[known];
        } else if (const int byte = to_number(text.substr(at + 1, 2), 16).value_or(-1);
                   text[at] == 'x' && at + 2 < text.size() && byte >= 0) {
            bytes += static_cast<char>(byte);
            at += 2;
        } else {
            throw std::invalid_argument{R"(a delimiter's escapes are \n, \r, \t, \\ and \xNN)"};
        }
    }
    return bytes;
}

inline std::pair<std::string, std::optional<std::string>> name_and_value(const std::string& text) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) return {text, std::nullopt};
    return {text.substr(0, equals), text.substr(equals + 1)};
}

inline void apply_setting(options& to, const std::string& text) {
    const auto [name, value] = name_and_value(text);
    if (value) {
        to.config.set(name, *value);
    } else if (name == "dump" || name == "list" || name == "help") {
        to.dump = true;
    } else {
        throw std::invalid_argument{"-X needs NAME=VALUE, or dump"};
    }
}

inline void log_more(kurier::logger& log) {
    log.level = log.level > kurier::log_level::info ? kurier::log_level::info : kurier::log_level::debug;
}

inline void apply_flag(options& to, int flag, const std::string& value) {
    switch (flag) {
        case 'b': to.config.set("bootstrap.servers", value); break;
        case 'z': to.config.set("compression.type", value); break;
        case 'X': apply_setting(to, value); break;
        case 't': to.topic = value; break;
        case 'p': to.partition = number_from(-1, value, "-p"); break;
        case 'K': to.key_delimiter = to_delimiter(value); break;
        case 'D': to.delimiter = to_delimiter(value); break;
        case 'H': to.headers.push_back(name_and_value(value)); break;
        case 'm': to.patience = std::chrono::seconds{number_from(1, value, "-m")}; break;
        case 'S':
            if (value != "json" && value != "prometheus") throw std::invalid_argument{"-S needs json or prometheus"};
            to.metrics_format = value;
            break;
        case 'k': to.fixed_key = value; break;
        case 'c': to.most_records = static_cast<std::uint64_t>(std::max(0, number_from(-1, value, "-c"))); break;
        case 'd': to.config.set("debug", value); break;
        case 'v': log_more(to.config.log); break;
        case 's':
            to.spools = true;
            to.spool.directory = value;
            break;
        case 'B': to.spool.max_bytes = to_spool_size(value); break;
        case 'f': to.follows = true; break;
        case 'w': to.finished = true; break;
        case 'W': to.whole = true; break;
        case 'P': to.as_kcat = true; break;
        case 'l': to.lines = true; break;
        case 'T': to.tee = true; break;
        case 'E': to.persists = true; break;
        case 'V': to.version = true; break;
        case 'Z': to.empty_is_null = true; break;
        case 'q': to.quiet = true; break;
        case 'h': to.help = true; break;
        default: break;
    }
}

/// The producer would refuse each keyed record; this says so before any input is taken.
inline void require_place_for_keys(const options& chosen) {
    const bool keyed = chosen.fixed_key || !chosen.key_delimiter.empty();
    kurier::runtime_partitioner partitioner;
    partitioner.configure(chosen.config);
    if (!keyed || chosen.partition || partitioner.places_keys()) return;
    throw std::invalid_argument{
        "the settings have librdkafka's names but no partitioner, so it is open where keys belong: add "
        "-X partitioner=consistent_random to place them as kcat does, or -X partitioner=murmur2_random as Java does"};
}

inline void check_spooling(const options& chosen) {
    const auto refuse_if = [](bool wrong, const char* why) {
        if (wrong) throw std::invalid_argument{why};
    };
    const bool sized = chosen.spool.max_bytes != kurier::spool_options{}.max_bytes;
    refuse_if(!chosen.spools && (chosen.follows || chosen.finished || sized),
              "-B, -f and -w need a spool, named by -s");
    if (!chosen.spools) return;
    refuse_if(chosen.files.size() > 1, "-s keeps the place in one file; give each file a run and a spool of its own");
    refuse_if(chosen.follows && chosen.finished, "-f cannot go with -w");
    refuse_if(chosen.follows && !chosen.can_resume(), "-f needs the name of a regular file");
    refuse_if(chosen.can_resume() && chosen.delimiter_for(chosen.files.front()).empty(),
              "-s sends a file line by line, so it cannot go with -W, or with -P unless -l is given");
}

/// Where the settings come from that the other options override.
struct sources {
    std::optional<std::string> file;
    std::optional<std::string> name_prefix;
    std::optional<std::string> variable_prefix;

    void take(int flag, const std::string& value) {
        const auto once = [&](std::optional<std::string>& given) {
            if (given) throw std::invalid_argument{std::string{"give -"} + static_cast<char>(flag) + " only once"};
            given = value;
        };
        if (flag == 'F') once(file);
        if (flag == 'N') once(name_prefix);
        if (flag == 'I') once(variable_prefix);
    }

    kurier::config read() const {
        if (name_prefix && !file) throw std::invalid_argument{"-N needs a file, named by -F"};
        kurier::config config = file ? kurier::config::from_file(*file, name_prefix.value_or("")) : kurier::config{};
        if (variable_prefix) config.read_environment(*variable_prefix);
        return config;
    }
};

/// Throws `std::invalid_argument`, which `kurier::config_error` is too.
inline options parse_options(int argc, char** argv) {
    std::vector<std::pair<int, std::string>> flags;
    sources settings;
    const char* const letters = ":b:t:p:K:k:D:H:Zz:F:N:I:X:m:S:c:d:s:B:fwqPlWTEvVeuh";
    const std::array<option, 5> words{{{"spool", required_argument, nullptr, 's'},
                                       {"spool-size", required_argument, nullptr, 'B'},
                                       {"follow", no_argument, nullptr, 'f'},
                                       {"finished", no_argument, nullptr, 'w'},
                                       {}}};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
    for (int flag = 0; (flag = getopt_long(argc, argv, letters, words.data(), nullptr)) != -1;) {
        const std::string name{'-', static_cast<char>(optopt)};
        if (flag == '?' && optopt == 0) throw std::invalid_argument{"most options are single letters; -h lists them"};
        if (flag == '?') throw std::invalid_argument{"there is no option " + name + "; -h lists them"};
        if (flag == ':') throw std::invalid_argument{name + " needs a value"};
        flags.emplace_back(flag, optarg != nullptr ? optarg : "");
        settings.take(flag, flags.back().second);
    }

    options chosen;
    chosen.config = settings.read();
    for (const auto& [flag, value] : flags) apply_flag(chosen, flag, value);
    if (chosen.partition == -1) chosen.partition.reset();
    chosen.files.assign(argv + optind, argv + argc);
    if (chosen.files.empty()) chosen.files.emplace_back("-");
    if (chosen.help || chosen.dump || chosen.version) return chosen;
    if (chosen.config.bootstrap_servers.empty() && !settings.file && !settings.variable_prefix)
        throw std::invalid_argument{"name the brokers with -b; -h helps"};
    chosen.config.validate();
    if (chosen.topic.empty()) throw std::invalid_argument{"name the topic with -t; -h helps"};
    if (chosen.whole && (chosen.lines || !chosen.delimiter.empty()))
        throw std::invalid_argument{"-W cannot go with -l or -D"};
    check_spooling(chosen);
    require_place_for_keys(chosen);
    return chosen;
}

}  // namespace console
