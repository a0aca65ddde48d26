#pragma once

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <kurier/detail/config/assign.hpp>
#include <kurier/detail/config/assign_topic.hpp>
#include <kurier/detail/config/fault_list.hpp>
#include <kurier/detail/config/names.hpp>
#include <kurier/detail/config/properties.hpp>
#include <kurier/detail/config/strangers.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/detail/config/topic_names.hpp>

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

/// Turns the entries of a file, or of the environment, into a config. The result does not depend on their order, except
/// that of two lines with the very same name the later counts, as it does in the other clients.
class loader {
public:
    /// Reads the names that have the prefix. Throws one `config_error` for all faults, with a line for each.
    static config load(std::string_view bytes, std::string_view origin, std::string_view prefix = {}) {
        loader self;
        self.prefix_ = with_separator(prefix, '.');
        try {
            self.entries_ = parse_properties(bytes, self.prefix_);
        } catch (const config_error& error) {
            refuse({origin, ": ", error.what()});
        }
        const std::vector<property> for_registry = self.take_registry_section();
        self.drop_sections_of_others();
        self.add_all(join({origin, ", "}));
        for (const property& entry : for_registry) self.add_from_registry_section(entry);
        return std::move(self.config_);
    }

    /// The same for environment variables, which override what `base` has.
    static config lay_over(config base, std::vector<property> variables, std::string_view prefix) {
        loader self;
        self.config_ = std::move(base);
        self.entries_ = std::move(variables);
        self.prefix_ = prefix;
        self.add_all("");
        return std::move(self.config_);
    }

private:
    /// The entries for one topic, or the general ones. Only those of one scope can override or contradict each other.
    struct scope {
        std::vector<const property*> entries;
        std::vector<std::pair<assignment, const property*>> changes;
    };

    history& seen() noexcept { return origin_access::history_of(config_.origin); }

    /// Confluent's samples in Python have such a section, which they hand to the registry's client as it is.
    std::vector<property> take_registry_section() {
        const auto is_in_it = [](const property& entry) { return letters_of(entry.section) == "schemaregistry"; };
        std::vector<property> taken;
        for (const property& entry : entries_) {
            if (is_in_it(entry)) taken.push_back(entry);
        }
        std::erase_if(entries_, is_in_it);
        return taken;
    }

    void add_from_registry_section(const property& entry) {
        // A line of base64 that an editor has wrapped ends in signs.
        const bool is_rest_of_secret =
            entry.raw_value.find_first_not_of('=') == nowhere && entry.name.find('.') == nowhere;
        if (!entry.has_sign || !is_word(entry.name, "._-") || is_rest_of_secret) {
            warn_once(seen(), join({place_of(entry), " is ignored: it is not name=value"}));
            return;
        }
        const std::string name = join({is_registry_name(entry.name) ? "" : registry_prefix, entry.name});
        keep_for_registry(config_, name, read_as_kcat(entry.raw_value));
    }

    void drop_sections_of_others() {
        std::erase_if(entries_, [&](const property& entry) {
            if (!is_for_others(entry.section)) return false;
            warn_once(seen(), join({"the section [", entry.section, "] is ignored: it is not for producers"}));
            return true;
        });
    }

    /// The known name that an entry has, or nothing. KAFKA_TOPIC_PARTITIONS is an application's, not kcat's "topic.".
    std::string_view known_name(const property& entry) const {
        const std::string_view known = names_.recognize(entry.name);
        return entry.is_variable() && known != entry.name ? std::string_view{} : known;
    }

    static void take_topic_from_name(property& entry) {
        const auto parts = split_topic(entry.name);
        if (entry.is_variable() || !parts || !valid_topic_name(parts->topic)) return;
        entry.topic = parts->topic;
        entry.name = std::string{parts->name};
    }

    void recognize_name(property& entry) {
        const std::string known{known_name(entry)};
        if (known.empty()) return;
        const bool prefixed = known != entry.name;
        entry.name = known;
        const client owner = prefixed ? client::librdkafka : owner_of(known);
        // As with `set`, a variable or a topic may use kurier's own names, such as sasl.password, beside Java's.
        const bool like_set = entry.is_variable() || !entry.topic.empty();
        if (like_set && !prefixed && !is_librdkafkas_own(known)) return;
        if (owner == client::librdkafka) seen().has_librdkafka_names = true;
        if (!entry.topic.empty()) return;
        // Any file may be asked to name its partitioner, which must change nothing else.
        if (owner == client::librdkafka && known != "partitioner") from_librdkafka_ = true;
        if (owner == client::java) from_java_ = true;
    }

    /// A file that also has kurier's name for librdkafka's meaning leaves the shared name with Java's.
    void settle_meanings() {
        history& all = seen();
        all.has_librdkafka_request_timeout =
            (all.has_librdkafka_request_timeout || from_librdkafka_) && !has("ack.timeout.ms");
        all.has_librdkafka_retries =
            (all.has_librdkafka_retries || from_librdkafka_) && !has("leader.changes.use.retries");
    }

    void add_all(std::string_view origin) {
        for (property& entry : entries_) {
            take_topic_from_name(entry);
            recognize_name(entry);
            scopes_[entry.topic].entries.push_back(&entry);
        }
        settle_meanings();

        fault_list faults;
        bool follows_secret = false;
        for (const property& entry : entries_) {
            const std::string place = join({origin, place_of(entry), ": "});
            if (known_name(entry).empty()) {
                faults.check([&] { ignore(entry, follows_secret); }, place + topic_of(entry));
                follows_secret = follows_secret || is_secret(entry.name);
            } else {
                faults.check([&] { add(entry); }, place);
                follows_secret = is_secret(entry.name);
            }
            if (entry.is_variable()) follows_secret = false;
        }
        faults.throw_if_any();
    }

    std::string place_of(const property& entry) const {
        if (entry.is_variable()) return entry.full_name;
        std::string line = "line " + std::to_string(entry.line);
        const bool shown = !entry.full_name.empty() && (looks_like_name(entry.name) || !known_name(entry).empty());
        return shown ? join({line, " (", entry.full_name, ")"}) : line;
    }

    static std::string topic_of(const property& entry) {
        return entry.topic.empty() ? "" : join({topic_opening, entry.topic, "]: "});
    }

    static std::string name_of(const property& entry) {
        return entry.topic.empty() ? entry.name : topic_prefix(entry.topic) + entry.name;
    }

    std::string name_and_place(const property& entry) const { return join({name_of(entry), " in ", place_of(entry)}); }

    bool has(std::string_view name, std::string_view topic = {}) {
        const std::vector<const property*>& entries = scopes_[topic].entries;
        return std::any_of(entries.begin(), entries.end(), [name](const auto* entry) { return entry->name == name; });
    }

    void ignore(const property& entry, bool follows_secret) {
        const std::string excuse = stranger_judge{names_, entries_, prefix_}.excuse(entry, follows_secret);
        warn_once(seen(), join({place_of(entry), " is ignored: ", topic_of(entry), excuse}));
        // A serializer refuses it, since it would otherwise go on with the default.
        const bool for_registry = is_registry_name(names_.near_miss(entry.name));
        if (for_registry && looks_like_name(entry.name)) keep_for_registry(config_, entry.name, entry.raw_value);
        if (entry.is_variable() || !entry.topic.empty()) return;
        if (names_.behind_prefix(entry.name) == "bootstrap.servers" && looks_like_name(entry.name)) {
            seen().prefixed_servers = prefix_ + entry.name;
        }
    }

    void add(const property& entry) {
        if (const property* other = overrider(entry)) {
            warn_once(seen(), join({name_and_place(entry), " is ignored: ", name_and_place(*other), " overrides it"}));
            return;
        }
        check_continuation(entry);
        const std::string value = value_of(entry);
        const setting given{entry.name, value, entry.continued(), has_librdkafka_meaning(entry)};
        if (entry.topic.empty()) {
            record(entry, settings::apply(config_, given));
        } else {
            record(entry, apply_for_topic(config_, entry.topic, given));
        }
        const bool has_socket_timeout = seen().gave_socket_timeout;  // One that is still to come overrides this.
        if (given.as_librdkafka && entry.name == "request.timeout.ms" && !has_socket_timeout) {
            config_.request_timeout = librdkafka_socket_timeout;
        }
    }

    /// Throws if another entry has set one of the fields to something else.
    void record(const property& entry, std::vector<assignment> made) {
        auto& changes = scopes_[entry.topic].changes;
        for (assignment& change : made) {
            const auto is_same_field = [&](const auto& one) { return one.first.name == change.name; };
            const auto earlier = std::find_if(changes.begin(), changes.end(), is_same_field);
            if (earlier == changes.end()) {
                changes.emplace_back(std::move(change), &entry);
            } else if (earlier->first.value != change.value) {
                refuse({name_of(entry), " contradicts ", name_and_place(*earlier->second), ": remove one"});
            }
        }
    }

    bool has_librdkafka_meaning(const property& entry) {
        if (entry.name == "request.timeout.ms") return seen().has_librdkafka_request_timeout;
        return entry.name == "retries" && seen().has_librdkafka_retries &&
               !has("leader.changes.use.retries", entry.topic);
    }

    static bool is_general(const property& entry) {
        return entry.section.empty() || same_ignoring_case(entry.section, "default");
    }

    /// The entry that counts instead of this one, if any. Two sections of equal rank must agree.
    const property* overrider(const property& entry) {
        // To librdkafka this is the age at which metadata is dropped; it refreshes by the other setting.
        const bool is_max_age = entry.name == "metadata.max.age.ms";
        for (const property* other : scopes_[entry.topic].entries) {
            if (is_max_age && other->name == "topic.metadata.refresh.interval.ms") return other;
            if (other->name != entry.name) continue;
            if (entry.topic.empty() && defers(other->name, other->raw_value)) continue;
            if (other->section == entry.section && other->line > entry.line) return other;
            if (is_general(entry) && !is_general(*other)) return other;
        }
        return nullptr;
    }

    /// A stray backslash must not make the next line, which may be a secret, part of a value that is shown or sent.
    void check_continuation(const property& entry) const {
        if (entry.name == "sasl.jaas.config") return;
        for (const std::string_view line : entry.later_lines) {
            const std::string_view name = line.substr(0, line.find_first_of(name_ends));
            const bool is_ours = name.starts_with(topic_opening) || (!prefix_.empty() && name.starts_with(prefix_));
            const bool is_name = is_ours || !names_.recognize(name).empty() || is_secret(name);
            const bool is_setting = is_name && name.size() < line.size();
            const bool splits_mechanism =
                entry.name.starts_with("sasl.mechanism") && !line.empty() && line != entry.raw_value;
            if (is_setting || splits_mechanism) {
                refuse({entry.name, " ends in a backslash, which joins the next line to it: remove the backslash"});
            }
        }
    }

    /// A value that Java could not read is most likely a path on Windows, and stays as it is.
    static std::string registry_value_of(const property& entry) {
        const auto is_kind = [&](std::string_view ending) { return entry.name.ends_with(ending); };
        if (entry.is_variable()) return entry.raw_value;
        if (any_word(".ca.location .certificate.location .key.location", is_kind)) return read_as_kcat(entry.raw_value);
        try {
            return read_as_java(entry.raw_value);
        } catch (const config_error&) {
            return entry.raw_value;
        }
    }

    std::string value_of(const property& entry) const {
        if (is_registry_name(entry.name)) return registry_value_of(entry);
        if (find_foreign(entry.name) != nullptr) return entry.raw_value;  // It is only compared with plain words.
        if (!is_utf8(entry.raw_value)) {
            refuse({entry.name, " is not UTF-8", entry.is_variable() ? "" : ": save the file as UTF-8"});
        }
        if (const std::string_view odd = lookalike_around(entry.raw_value); !odd.empty()) {
            refuse({entry.name, " has ", odd});
        }
        if (entry.is_variable()) return entry.raw_value;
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
        if (!any_word(".location .password .username .id .secret .passphrase .file .keytab .principal .extensions",
                      is_kind))
            return false;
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
    std::map<std::string_view, scope> scopes_;  ///< By topic; the general one has no name.
    std::string prefix_;
    bool from_librdkafka_ = false;
    bool from_java_ = false;
};

}  // namespace kurier::detail::settings
