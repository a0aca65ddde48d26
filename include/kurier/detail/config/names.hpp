#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/config/dialects.hpp>
#include <kurier/detail/config/foreign.hpp>
#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/table.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/detail/config/topic_names.hpp>

// The names that are known, and what can be said of one that is not.
namespace kurier::detail::settings {

inline constexpr std::size_t longest_name = 120;

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn one text into the other.
inline std::size_t edit_distance(std::string_view a, std::string_view b) {
    const std::size_t width = b.size() + 1;
    std::vector<std::size_t> table((a.size() + 1) * width);
    const auto edits = [&](std::size_t i, std::size_t j) -> std::size_t& { return table[i * width + j]; };
    for (std::size_t i = 0; i <= a.size(); ++i) edits(i, 0) = i;
    for (std::size_t j = 0; j <= b.size(); ++j) edits(0, j) = j;
    for (std::size_t i = 1; i <= a.size(); ++i) {
        for (std::size_t j = 1; j <= b.size(); ++j) {
            const std::size_t replaced = edits(i - 1, j - 1) + (a[i - 1] == b[j - 1] ? 0 : 1);
            edits(i, j) = std::min({replaced, edits(i - 1, j) + 1, edits(i, j - 1) + 1});
            const bool swapped = i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1];
            if (swapped) edits(i, j) = std::min(edits(i, j), edits(i - 2, j - 2) + 1);
        }
    }
    return table.back();
}

/// What is left of a name without case and punctuation.
inline std::string letters_of(std::string_view name) {
    std::string letters;
    for (const char c : name) {
        if (is_letter(c) || is_digit(c)) letters += lower(c);
    }
    return letters;
}

/// A name in Kafka's style, whether it was in that or in the style of environment variables.
inline std::string dotted(std::string_view name) {
    std::string text = lower_case(name);
    std::replace(text.begin(), text.end(), '_', '.');
    std::replace(text.begin(), text.end(), '-', '.');
    return text;
}

/// Whether `text` is shaped like a name, and so unlike a stray piece of a secret.
inline bool looks_like_name(std::string_view text) {
    if (text.size() > longest_name || !is_word(text, "._-")) return false;
    const std::string lowered = lower_case(text);
    return !any_word(secret_words, [&](std::string_view word) {
        const std::size_t at = lowered.find(word);
        return at != nowhere && at + word.size() < text.size();
    });
}

inline bool bears_on_security(std::string_view text) {
    constexpr std::string_view words =
        "ssl tls sasl secur jaas auth kerberos krb keytab keystore truststore cert certificate cipher encrypt "
        "password passphrase secret credential token user username mechanism";
    const std::string lowered = lower_case(text);
    for (const std::string_view part : split(lowered, "._-/ \t\"'")) {
        const auto matches = [part](std::string_view word) { return part.starts_with(word) || part.ends_with(word); };
        if (any_word(words, matches)) return true;
    }
    return false;
}

/// Whether a section or a prefix marks settings as those of another kind of client.
inline bool is_for_others(std::string_view label) {
    const std::string lowered = lower_case(label);
    const auto mentioned = [&](std::string_view word) { return lowered.find(word) != nowhere; };
    return any_word("consumer admin registry interceptor", mentioned) && !mentioned("producer");
}

/// Whether a known name sets only fields that a topic has.
inline bool can_differ_by_topic(std::string_view name) {
    if (name == "partitioner.class") return true;
    const alias* known = find_alias(name);
    const std::string_view meaning = known != nullptr ? known->meaning : name;
    const topic_config any;
    const auto fields = fields_of(any);
    return std::any_of(fields.begin(), fields.end(), [meaning](const field& each) { return each.name() == meaning; });
}

class known_names {
public:
    known_names() {
        const config any;
        for (const field& each : fields_of(any)) all_.push_back(each.name());
        for (const alias& known : aliases) all_.push_back(known.name);
        for (const std::string_view name : split(java_sign_in_names)) all_.push_back(name);
        for (const std::string_view name : split(librdkafka_sign_in_names)) all_.push_back(name);
        for (const foreign_group& group : foreign_groups) {
            for (const std::string_view name : split(group.java_names)) all_.push_back(name);
            for (const std::string_view name : split(group.librdkafka_names)) all_.push_back(name);
        }
    }

    /// Some end in '*', as in `foreign_group`.
    const std::vector<std::string_view>& all() const noexcept { return all_; }

    /// The known name that `name` is, or nothing. kcat's users put "topic." before librdkafka's topic settings.
    std::string_view recognize(std::string_view name) const {
        constexpr std::string_view prefix = "topic.";
        if (knows(name)) return name;
        if (!name.starts_with(prefix)) return {};
        name.remove_prefix(prefix.size());
        return knows(name) && !is_registry_name(name) ? name : "";
    }

    /// The known name of which `name` is likely a misspelling, or nothing.
    std::string_view near_miss(std::string_view name) const {
        constexpr std::size_t most_edits = 3;
        const std::string given = letters_of(name);
        std::string_view nearest;
        std::size_t fewest = most_edits + 1;
        for (const std::string_view known : all_) {
            const std::string wanted = letters_of(known);
            const std::size_t allowed = std::min(fewest - 1, wanted.size() / 3);
            const auto [shorter, longer] = std::minmax({given.size(), wanted.size()});
            if (known.ends_with('*') || longer - shorter > allowed) continue;
            const std::size_t edits = edit_distance(given, wanted);
            if (edits > allowed) continue;
            if (edits == 0) return known;
            nearest = known;
            fewest = edits;
        }
        return nearest;
    }

    /// The known name with which `name` ends, as in the files of frameworks that wrap a client; or nothing.
    std::string_view behind_prefix(std::string_view name) const {
        if (name.size() > longest_name) return {};
        const std::string whole = dotted(name);
        for (std::size_t dot = whole.find('.'); dot != nowhere; dot = whole.find('.', dot + 1)) {
            const auto found = std::find(all_.begin(), all_.end(), std::string_view{whole}.substr(dot + 1));
            if (found != all_.end()) return *found;
        }
        return {};
    }

    /// Says that a name is unknown, and what may have been meant.
    std::string describe_unknown(std::string_view name, bool may_quote) const {
        const std::string_view nearest = near_miss(name);
        const bool shown = may_quote && looks_like_name(name);
        std::string text = shown ? "unknown setting " + quote(name) : "unknown setting";
        if (!nearest.empty()) return join({text, "; the nearest is ", nearest});
        if (!shown) return text + ", not shown as it may hold a secret";
        const std::string_view bare = behind_prefix(name);
        if (bare.empty()) return text;
        if (seems_for_topic(name))
            return join({text, "; if it is meant for one topic, write it as topic[NAME].", bare});
        return join({text, "; if it is meant for this producer, write it as ", bare});
    }

    /// The same for `set`, which knows that the name is meant as one.
    std::string describe_refused(std::string_view name) const {
        if (const std::string_view odd = lookalike_in(name); !odd.empty()) return join({"a setting's name has ", odd});
        return describe_unknown(name, true);
    }

    /// Whether an unknown name is like topic.audit.linger.ms.
    bool seems_for_topic(std::string_view name) const {
        const std::string_view bare = behind_prefix(name);
        return name.starts_with("topic") && !bare.empty() && can_differ_by_topic(bare);
    }

    /// Throws if an unknown name is a flawed try at topic[audit].linger.ms. Others' lists, as in topics[0], are not.
    void check_brackets(std::string_view name) const {
        if (const auto parts = split_topic(name)) check_topic(parts->topic);
        const std::size_t open = name.find('[');
        if (open == nowhere || !lower_case(name).starts_with("topic")) return;
        const std::size_t close = name.find(']', open);
        if (close != nowhere) {
            const bool is_index = parse_integer(name.substr(open + 1, close - open - 1)).has_value();
            if (is_index || near_miss(name.substr(close + 1)).empty()) return;
        }
        refuse({"a setting for one topic is written as topic[NAME].SETTING, with no blank or colon in it"});
    }

private:
    bool knows(std::string_view name) const {
        return std::find(all_.begin(), all_.end(), name) != all_.end() || find_foreign(name) != nullptr;
    }

    std::vector<std::string_view> all_;
};

}  // namespace kurier::detail::settings
