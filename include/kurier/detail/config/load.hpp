#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <kurier/detail/config/assign.hpp>
#include <kurier/detail/config/fault_list.hpp>
#include <kurier/detail/config/names.hpp>
#include <kurier/detail/config/properties.hpp>
#include <kurier/detail/config/strangers.hpp>
#include <kurier/detail/config/text.hpp>

namespace kurier::detail::settings {

/// Reads at most one byte more than the limit, so that an endless file does no harm.
inline std::string read_file(const std::string& path) {
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(path.c_str(), "rb"),
                                                               [](std::FILE* open) { return std::fclose(open); }};
    std::string bytes(file ? max_file_bytes + 1 : 0, '\0');
    if (file) bytes.resize(std::fread(bytes.data(), 1, bytes.size(), file.get()));
    if (!file || std::ferror(file.get()) != 0) {
        const std::string cause = std::generic_category().message(errno);
        refuse({"cannot read ", path, ": ", cause});
    }
    return bytes;
}

/// Turns a file's entries into a config. The result does not depend on their order, except that of two with the very
/// same name the later counts, as it does in the other clients.
class loader {
public:
    /// Throws one `config_error` for all faults, with a line for each.
    static config load(std::string_view bytes, std::string_view origin) {
        loader self;
        try {
            self.entries_ = parse_properties(bytes);
        } catch (const config_error& error) {
            refuse({origin, ": ", error.what()});
        }
        self.drop_sections_of_others();
        self.recognize_names();
        self.add_all(origin);
        return std::move(self.config_);
    }

private:
    history& seen() noexcept { return origin_access::history_of(config_.origin); }

    void drop_sections_of_others() {
        std::erase_if(entries_, [&](const property& entry) {
            if (!is_for_others(entry.section)) return false;
            warn_once(seen(), join({"the section [", entry.section, "] is ignored: it is not for producers"}));
            return true;
        });
    }

    void recognize_names() {
        for (property& entry : entries_) {
            const std::string known{names_.recognize(entry.name)};
            if (known.empty()) continue;
            const client owner = known == entry.name ? owner_of(known) : client::librdkafka;
            entry.name = known;
            if (owner == client::librdkafka) seen().has_librdkafka_names = true;
            // Any file may be asked to name its partitioner, which must change nothing else.
            if (owner == client::librdkafka && known != "partitioner") from_librdkafka_ = true;
            if (owner == client::java) from_java_ = true;
        }
    }

    void add_all(std::string_view origin) {
        fault_list faults;
        bool follows_secret = false;
        for (const property& entry : entries_) {
            const std::string place = join({origin, ", ", place_of(entry), ": "});
            if (names_.recognize(entry.name).empty()) {
                faults.check([&] { ignore(entry, follows_secret); }, place);
                follows_secret = follows_secret || is_secret(entry.name);
            } else {
                faults.check([&] { add(entry); }, place);
                follows_secret = is_secret(entry.name);
            }
        }
        faults.throw_if_any();
    }

    static std::string place_of(const property& entry) { return "line " + std::to_string(entry.line); }

    bool has(std::string_view name) const {
        return std::any_of(entries_.begin(), entries_.end(), [name](const auto& entry) { return entry.name == name; });
    }

    void ignore(const property& entry, bool follows_secret) {
        const std::string excuse = stranger_judge{names_, entries_}.excuse(entry, follows_secret);
        warn_once(seen(), join({place_of(entry), " is ignored: ", excuse}));
        if (names_.behind_prefix(entry.name) == "bootstrap.servers" && looks_like_name(entry.name)) {
            seen().prefixed_servers = entry.name;
        }
    }

    void add(const property& entry) {
        if (const property* other = overrider(entry)) {
            warn_once(seen(), join({entry.name, " in ", place_of(entry), " is ignored: ", other->name, " in ",
                                    place_of(*other), " overrides it"}));
            return;
        }
        check_continuation(entry);
        const std::string value = value_of(entry);
        const setting given{entry.name, value, entry.continued(), has_librdkafka_meaning(entry.name)};
        for (assignment& change : settings::apply(config_, given)) {
            for (const auto& [earlier, source] : changes_) {
                if (earlier.name != change.name || earlier.value == change.value) continue;
                refuse({entry.name, " contradicts ", source->name, " in ", place_of(*source), ": remove one"});
            }
            changes_.emplace_back(std::move(change), &entry);
        }
        if (given.as_librdkafka && entry.name == "request.timeout.ms" && !has("socket.timeout.ms")) {
            config_.request_timeout = librdkafka_socket_timeout;
        }
    }

    /// A file that also has kurier's name for librdkafka's meaning leaves the shared name with Java's.
    bool has_librdkafka_meaning(std::string_view name) const {
        if (name == "request.timeout.ms") return from_librdkafka_ && !has("ack.timeout.ms");
        return name == "retries" && from_librdkafka_ && !has("leader.changes.use.retries");
    }

    static bool is_general(const property& entry) {
        return entry.section.empty() || same_ignoring_case(entry.section, "default");
    }

    /// The entry that counts instead of this one, if any. Two sections of equal rank must agree.
    const property* overrider(const property& entry) const {
        // To librdkafka this is the age at which metadata is dropped; it refreshes by the other setting.
        const bool is_max_age = entry.name == "metadata.max.age.ms";
        for (const property& other : entries_) {
            if (is_max_age && other.name == "topic.metadata.refresh.interval.ms") return &other;
            if (other.name != entry.name || defers(other.name, other.raw_value)) continue;
            if (other.section == entry.section && other.line > entry.line) return &other;
            if (is_general(entry) && !is_general(other)) return &other;
        }
        return nullptr;
    }

    /// A stray backslash must not make the next line, which may be a secret, part of a value that is shown or sent.
    void check_continuation(const property& entry) const {
        if (entry.name == "sasl.jaas.config") return;
        for (const std::string_view line : entry.later_lines) {
            const std::string_view name = line.substr(0, line.find_first_of(name_ends));
            const bool is_setting = name.size() < line.size() && (!names_.recognize(name).empty() || is_secret(name));
            const bool splits_mechanism =
                entry.name.starts_with("sasl.mechanism") && !line.empty() && line != entry.raw_value;
            if (is_setting || splits_mechanism) {
                refuse({entry.name, " ends in a backslash, which joins the next line to it: remove the backslash"});
            }
        }
    }

    std::string value_of(const property& entry) const {
        if (find_foreign(entry.name) != nullptr) return entry.raw_value;  // It is only compared with plain words.
        if (!is_utf8(entry.raw_value)) refuse({entry.name, " is not UTF-8: save the file as UTF-8"});
        if (const std::string_view odd = lookalike_around(entry.raw_value); !odd.empty()) {
            refuse({entry.name, " has ", odd});
        }
        if (!reads_as_kcat(entry)) return read_as_java(entry.raw_value);
        if (entry.continued()) {
            refuse({entry.name,
                    " ends in a backslash, which may be part of the value or continue the line: "
                    "put the value on one line, or pass it to config::set"});
        }
        return read_as_kcat(entry.raw_value);
    }

    /// The clients differ on backslashes, which only paths, credentials and ids can hold. A name that one client has
    /// goes by that client's rules; one that both have goes by the file's other names.
    bool reads_as_kcat(const property& entry) const {
        const auto is_kind = [&](std::string_view ending) { return entry.name.ends_with(ending); };
        if (!any_word(".location .password .username .id", is_kind)) return false;
        if (const client owner = owner_of(entry.name); owner != client::any) return owner == client::librdkafka;
        if (from_java_ && from_librdkafka_ && contains(read_as_kcat(entry.raw_value), '\\')) {
            refuse({entry.name,
                    " has a backslash, which Java and librdkafka read differently, and the file has names of both: "
                    "keep to the names of one, or pass the value to config::set"});
        }
        return from_librdkafka_ && !from_java_;
    }

    config config_;
    const known_names names_{};
    std::vector<property> entries_;
    std::vector<std::pair<assignment, const property*>> changes_;
    bool from_librdkafka_ = false;
    bool from_java_ = false;
};

}  // namespace kurier::detail::settings
