#pragma once

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include <kurier/detail/config/assign.hpp>
#include <kurier/detail/config/properties.hpp>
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
template <class Config>
class loader {
public:
    static Config load(std::string_view bytes, std::string_view origin) {
        loader self;
        try {
            self.entries_ = parse_properties(bytes);
            self.recognize_names();
            for (const property& entry : self.entries_) self.add(entry);
        } catch (const config_error& error) {
            refuse({origin, self.line_ == 0 ? "" : ", line " + std::to_string(self.line_), ": ", error.what()});
        }
        return std::move(self.config_);
    }

private:
    void recognize_names() {
        const std::vector<std::string_view> names = known_names(config_);
        bool follows_secret = false;
        for (property& entry : entries_) {
            line_ = entry.line;
            const std::string_view known = recognize(names, entry.name);
            if (known.empty()) refuse_name(names, entry.name, follows_secret);
            if (known != entry.name || is_librdkafka_only(known)) config_.detail_history.has_librdkafka_names = true;
            entry.name = std::string{known};
            from_librdkafka_ = from_librdkafka_ || is_librdkafka_only(entry.name);
            follows_secret = is_secret(entry.name) || lists_name("sasl.jaas.config ssl.keystore.key", entry.name);
        }
    }

    /// The entry that counts instead of this one, if any.
    const property* overrider(const property& entry) const {
        // To librdkafka this is the age at which metadata is dropped; it refreshes by the other setting.
        const bool is_max_age = entry.name == "metadata.max.age.ms";
        for (const property& other : entries_) {
            if (other.name == entry.name && other.line > entry.line) return &other;
            if (is_max_age && other.name == "topic.metadata.refresh.interval.ms") return &other;
        }
        return nullptr;
    }

    /// librdkafka's tools know no escapes, so in their files a backslash in a path or a credential is just that.
    std::string value_of(const property& entry) const {
        const std::string& name = entry.name;
        const bool verbatim = from_librdkafka_ && (name.ends_with(".location") || name.ends_with(".password") ||
                                                   name.ends_with(".username"));
        if (!verbatim) return unescape_value(entry.raw_value);
        if (entry.continued) {
            refuse({name,
                    " ends in a backslash, which may be part of the value or continue the line: "
                    "put the value on one line, or pass it to config::set"});
        }
        return entry.raw_value;
    }

    void add(const property& entry) {
        line_ = entry.line;
        if (const property* other = overrider(entry)) {
            config_.detail_history.note(join({entry.name, " in line ", std::to_string(entry.line), " is ignored: ",
                                              other->name, " in line ", std::to_string(other->line), " overrides it"}));
            return;
        }
        for (assignment& change : settings::apply(config_, entry.name, value_of(entry))) {
            for (const auto& [earlier, source] : changes_) {
                if (earlier.name != change.name || earlier.value == change.value) continue;
                refuse({entry.name, " contradicts ", source->name, " in line ", std::to_string(source->line),
                        ": remove one"});
            }
            changes_.emplace_back(std::move(change), &entry);
        }
    }

    Config config_;
    std::vector<property> entries_;
    std::vector<std::pair<assignment, const property*>> changes_;
    std::size_t line_ = 0;
    bool from_librdkafka_ = false;
};

}  // namespace kurier::detail::settings
