#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include <kurier/detail/registry/local_schema.hpp>
#include <kurier/detail/registry/registry_options.hpp>
#include <kurier/detail/sign_in/options.hpp>

// Functions throw `config_error`.
namespace kurier::detail {

enum class schema_source : std::uint8_t { registering, fixed_id, latest_version, look_up };
enum class subject_strategy : std::uint8_t { topic, record, topic_and_record };

/// What the settings say of the subject, the schema and the place of its id, for keys or for values.
struct schema_choice {
    bool for_key = false;
    subject_strategy strategy = subject_strategy::topic;
    std::string strategy_setting{};
    schema_source source = schema_source::registering;
    std::int32_t id = -1;
    std::string lax_setting{};  ///< The one that turns the check of a chosen schema off, if it does.
    bool registers_imports = true;
    bool normalize = false;
    bool in_header = false;
    schema_options options{};

    std::string subject(const std::string& topic, const std::string& record_name) const {
        if (strategy == subject_strategy::record) return record_name;
        if (strategy == subject_strategy::topic_and_record) return topic + '-' + record_name;
        return topic + (for_key ? "-key" : "-value");
    }
};

/// Whether `value` names Confluent's class. Libraries are often shaded, which puts more before the package.
inline bool names_class(std::string_view value, std::string_view package, std::string_view name) {
    return value == name || value.ends_with(settings::join({"io.confluent.kafka.serializers.", package, ".", name}));
}

inline subject_strategy read_subject_strategy(const settings::setting& given) {
    const auto is = [&](std::string_view name) { return names_class(given.value, "subject", name); };
    if (given.value.empty() || is("TopicNameStrategy")) return subject_strategy::topic;
    if (is("RecordNameStrategy")) return subject_strategy::record;
    if (is("TopicRecordNameStrategy")) return subject_strategy::topic_and_record;
    constexpr std::string_view expected =
        "Confluent's TopicNameStrategy, RecordNameStrategy or TopicRecordNameStrategy";
    if (is("AssociatedNameStrategy")) {
        settings::refuse(
            {given.name, " is AssociatedNameStrategy, but kurier does not ask for associations: give ", expected});
    }
    settings::refuse({settings::bad_value(given, expected)});
}

inline bool read_in_header(const settings::setting& given) {
    const auto is = [&](std::string_view name) { return names_class(given.value, "schema.id", name); };
    if (given.value.empty() || is("PrefixSchemaIdSerializer")) return false;
    if (is("HeaderSchemaIdSerializer")) return true;
    settings::refuse({settings::bad_value(given, "Confluent's PrefixSchemaIdSerializer or HeaderSchemaIdSerializer")});
}

/// As in Java, the first that applies counts.
inline schema_source read_schema_source(const registry_options& options, bool has_id) {
    const bool latest = read_flag(options.find("use.latest.version"), false);
    if (read_flag(options.find("auto.register.schemas"), true)) {
        constexpr std::string_view reason = "as in Java, it does nothing until auto.register.schemas is false";
        if (has_id) options.ignore("use.schema.id", reason);
        if (latest) options.ignore("use.latest.version", reason);
        return schema_source::registering;
    }
    if (has_id && latest) options.ignore("use.latest.version", "use.schema.id overrides it");
    if (has_id) return schema_source::fixed_id;
    return latest ? schema_source::latest_version : schema_source::look_up;
}

inline schema_choice read_schema_choice(const registry_options& options, bool for_key) {
    const settings::setting strategy =
        options.find(for_key ? "key.subject.name.strategy" : "value.subject.name.strategy");
    schema_choice choice{.for_key = for_key,
                         .strategy = read_subject_strategy(strategy),
                         .strategy_setting = std::string{strategy.name}};
    constexpr std::int64_t largest_id = std::numeric_limits<std::int32_t>::max();
    choice.id = static_cast<std::int32_t>(read_number(options.find("use.schema.id"), -1, -1, largest_id));
    choice.source = read_schema_source(options, choice.id >= 0);

    const settings::setting strict_id = options.find("id.compatibility.strict");
    const settings::setting strict_latest = options.find("latest.compatibility.strict");
    if (!read_flag(strict_id, true) && choice.source == schema_source::fixed_id) choice.lax_setting = strict_id.name;
    if (!read_flag(strict_latest, true) && choice.source == schema_source::latest_version)
        choice.lax_setting = strict_latest.name;

    const bool only_looks_up = read_flag(options.find("reference.lookup.only"), false);
    choice.registers_imports = choice.source == schema_source::registering && !only_looks_up;
    choice.normalize = read_flag(options.find("normalize.schemas"), false);
    choice.in_header =
        read_in_header(options.find(for_key ? "key.schema.id.serializer" : "value.schema.id.serializer"));
    choice.options.skip_known_types = read_flag(options.find("skip.known.types"), true);
    return choice;
}

}  // namespace kurier::detail
