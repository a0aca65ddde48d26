#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/assign.hpp>
#include <kurier/detail/config/dialects.hpp>
#include <kurier/detail/config/foreign.hpp>
#include <kurier/detail/config/names.hpp>
#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/table.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/detail/config/topic_names.hpp>

// Sets what one topic has of its own.
namespace kurier::detail::settings {

[[noreturn]] inline void refuse_for_topic(std::string_view name) {
    std::string allowed;
    const topic_config any;
    for (const field& each : fields_of(any)) allowed += join({allowed.empty() ? "" : ", ", each.name()});
    const bool is_acks = name == "acks" || name == "request.required.acks";
    refuse({name, " cannot differ by topic", is_acks ? ", as it belongs to a request, which serves many" : "",
            "; those that can are ", allowed});
}

/// Where nothing would be set in general, a topic has to undo what the general settings say.
inline std::vector<assignment> translate_for_topic(const setting& given) {
    if (defers(given.name, given.value)) return {{"compression.type", ""}};
    if (given.name.ends_with(".level")) return {{given.name, std::string{given.value}}};
    std::vector<assignment> changes = translate(given);
    if (given.name == "partitioner.class" && given.value.ends_with(".DefaultPartitioner")) {
        changes.push_back({"partitioner.ignore.keys", "false"});
    }
    return changes;
}

/// Replaces a topic's settings. One that has none left has no entry.
inline void keep(config& target, std::string_view topic, const topic_config& own) {
    const auto fields = fields_of(own);
    if (std::all_of(fields.begin(), fields.end(), [](const field& each) { return each.text().empty(); })) {
        target.topics.erase(std::string{topic});
        return;
    }
    if (!target.topics.contains(topic)) check_topic_count(target.topics.size() + 1);
    target.topics[std::string{topic}] = own;
}

/// Applies a recognized setting to a valid topic, wholly or not at all. Returns what `apply` does.
inline std::vector<assignment> apply_for_topic(config& target, std::string_view topic, setting given) {
    given.value = trim(given.value);
    if (is_registry_name(given.name)) {  // For the serializer to refuse, if there is one.
        keep_for_registry(target, join({topic_prefix(topic), given.name}), given.value);
        return {};
    }
    if (is_always_ignored(given.name)) {
        if (!asks_for_more(given.name, given.value)) return {};
        const std::string note = note_or_refuse(*find_foreign(given.name), given.name, given.value);
        warn_once(origin_access::history_of(target.origin), topic_prefix(topic) + note);
        return {};
    }
    const auto found = target.topics.find(topic);
    topic_config own = found == target.topics.end() ? topic_config{} : found->second;
    std::vector<assignment> changes;
    try {
        if (!can_differ_by_topic(given.name)) refuse_for_topic(given.name);
        changes = translate_for_topic(given);
        for (assignment& change : changes) change.value = store(fields_of(own), given, change);
    } catch (const config_error& error) {
        refuse({topic_prefix(topic), error.what()});  // Each of these messages begins with the setting's name.
    }
    keep(target, topic, own);
    return changes;
}

inline void set_for_topic(config& target, std::string_view topic, std::string_view name, std::string_view value) {
    check_topic(topic);
    name = trim(name);
    const known_names names;
    const std::string_view known = names.recognize(name);
    if (known.empty()) refuse({topic_opening, topic, "]: ", names.describe_refused(name)});

    const bool prefixed = known != name;
    apply_for_topic(target, topic, {.name = known, .value = value, .as_librdkafka = prefixed});
    if (prefixed || is_librdkafkas_own(known)) origin_access::history_of(target.origin).has_librdkafka_names = true;
}

/// `config::set`, whose name may have a topic in it.
inline void set(config& target, std::string_view name, std::string_view value) {
    if (const auto parts = split_topic(trim(name))) {
        set_for_topic(target, parts->topic, parts->name, value);
    } else {
        set_in_general(target, name, value);
    }
}

}  // namespace kurier::detail::settings
