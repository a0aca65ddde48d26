#pragma once

#include <algorithm>
#include <boost/property_tree/ini_parser.hpp>
#include <boost/property_tree/ptree.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <locale>
#include <map>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/config/encoding.hpp>
#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/text.hpp>

namespace kurier::detail::aws {

struct profile {
    std::map<std::string, std::string, std::less<>> values{};
    std::string flaw{};  ///< Why it cannot be read. That matters only if it is used.

    /// Empty if it is not set.
    std::string get(std::string_view name) const {
        const auto found = values.find(name);
        return found != values.end() ? found->second : std::string{};
    }

    bool has(std::string_view name) const { return !get(name).empty(); }
    bool has_keys() const { return has("aws_access_key_id") || has("aws_secret_access_key"); }

    /// What `later` sets wins. A session token belongs to its keys, and goes with them.
    void add(const profile& later) {
        if (later.has("aws_access_key_id") && has("aws_access_key_id")) {
            values.erase("aws_session_token");
            values.erase("aws_security_token");
        }
        if (flaw.empty()) flaw = later.flaw;
        for (const auto& [name, value] : later.values) values[name] = value;
    }
};

using profile_map = std::map<std::string, profile, std::less<>>;

enum class file_kind : std::uint8_t { config, credentials };

/// Reads one of AWS's two shared files. No error quotes any of the text.
///
/// Boost's reader takes one section at a time, since it refuses repeated ones. It is not shown what it would misread:
/// comments after a value, and nested settings.
class profile_file {
public:
    /// Adds the file's profiles to `all`, or throws `config_error` if they cannot be told apart. `label` goes before a
    /// flaw.
    static void read(std::string_view bytes, file_kind kind, const std::string& label, profile_map& all) {
        const std::string text = settings::decode_file(bytes);
        profile_file file{kind, label, all};
        for (std::string_view rest = text; !rest.empty();) {
            const std::string_view line = rest.substr(0, rest.find_first_of("\r\n"));
            file.take(line);
            rest.remove_prefix(line.size());
            rest.remove_prefix(rest.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, rest.size()));
        }
        file.end_section();
    }

private:
    profile_file(file_kind kind, std::string label, profile_map& all)
        : kind_(kind), label_(std::move(label)), all_(&all) {}

    [[noreturn]] static void refuse(std::size_t line, std::string_view problem) {
        settings::refuse({"line ", std::to_string(line), ": ", problem});
    }

    static std::string_view without_comment(std::string_view line) {
        for (std::size_t at = line.find_first_of("#;"); at != settings::nowhere;
             at = line.find_first_of("#;", at + 1)) {
            if (at == 0 || settings::contains(" \t]", line[at - 1])) return line.substr(0, at);
        }
        return line;
    }

    void take(std::string_view whole_line) {
        ++line_;
        const std::string_view line = settings::trim(without_comment(whole_line));
        const std::size_t indent = whole_line.find_first_not_of(settings::blanks);
        if (line.starts_with('[')) {
            end_section();
            begin_section(line);
            return;
        }
        const bool is_nested = in_block_ && indent > indent_;
        try {
            if (!line.empty() && !is_nested) take_setting(line, indent);
        } catch (const config_error& error) {
            if (heading_line_ == 0 || line.ends_with(']')) throw;  // The second may be meant as a heading.
            note_flaw(error.what());
        }
        body_ += '\n';
    }

    void note_flaw(const std::string& words) {
        if (!name_.empty()) (*all_)[name_].add({.flaw = label_ + words});
    }

    void take_setting(std::string_view line, std::size_t indent) {
        const std::size_t sign = line.find_first_of("=:");
        const std::string_view name = settings::trim(line.substr(0, sign));
        if (sign == settings::nowhere || !settings::is_word(name, "_.-")) refuse_form(line, "name = value");
        if (heading_line_ == 0) refuse(line_, "a setting must follow a heading, such as [default]");
        if (indent > indent_) refuse(line_, "it is indented, which makes it part of the value before it");
        indent_ = indent;
        in_block_ = sign + 1 == line.size();
        body_ += settings::join({settings::lower_case(name), "=", line.substr(sign + 1)});
    }

    [[noreturn]] void refuse_form(std::string_view line, std::string_view form) const {
        const std::string_view odd = settings::lookalike_in(line);
        refuse(line_, odd.empty() ? settings::join({"expected ", form}) : settings::join({"it has ", odd}));
    }

    void begin_section(std::string_view heading) {
        if (!heading.ends_with(']') || !settings::lookalike_in(heading).empty()) refuse_form(heading, "[name]");
        heading_line_ = line_;
        body_.clear();
        indent_ = settings::nowhere;
        in_block_ = false;
        name_ = profile_name(settings::trim(heading.substr(1, heading.size() - 2)));
    }

    /// Empty for another kind of section, such as [sso-session x].
    std::string profile_name(std::string_view title) const {
        if (kind_ == file_kind::credentials || title == "default") return std::string{title};
        const std::vector<std::string_view> words = settings::split(title, settings::blanks);
        if (words.size() < 2 || words[0] != "profile") return {};
        const std::string_view name = settings::trim(title.substr(words[0].size()));
        const bool is_quoted =
            name.size() > 2 && settings::contains("\"'", name.front()) && name.back() == name.front();
        return std::string{is_quoted ? name.substr(1, name.size() - 2) : name};
    }

    void end_section() {
        if (name_.empty()) return;
        std::istringstream stream{body_};
        stream.imbue(std::locale::classic());
        boost::property_tree::ptree tree;
        try {
            boost::property_tree::read_ini(stream, tree);
        } catch (const boost::property_tree::ini_parser_error& error) {
            note_flaw("line " + std::to_string(heading_line_ + error.line()) + ": " + error.message());
        }
        profile section;
        for (const auto& [name, value] : tree) section.values[name] = value.data();
        (*all_)[name_].add(section);
    }

    file_kind kind_;
    std::string label_;
    profile_map* all_;
    std::size_t line_ = 0;

    // The section that is being read.
    std::size_t heading_line_ = 0;
    std::string name_;
    std::string body_;
    std::size_t indent_ = settings::nowhere;  // Of its last setting.
    bool in_block_ = false;                   // That setting has no value, as "s3 =" before nested ones.
};

}  // namespace kurier::detail::aws
