#pragma once

#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/registry/avro_fit.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::detail::avro {

/// As in Confluent's Java serializer, only a record has a name for a subject. It may be a reference.
inline std::string record_name(const json& top, const std::vector<schema_reference>& references) {
    std::string word = type_word(top);
    if (word == "record") return full_name(top, "");
    for (const schema_reference& reference : references) {
        if (reference.name == word) return word;
    }
    return {};
}

}  // namespace kurier::detail::avro

namespace kurier::detail {

KURIER_INLINE schema_describer describe_avro_schema(std::string text, std::vector<schema_reference> references,
                                                    bool raw) {
    return [text = std::move(text), references = std::move(references), raw](const schema_options& /*options*/) {
        local_schema made{.type = "AVRO", .text = clean_schema_text("the Avro schema", text), .references = references};
        const json top = parse_schema_json(made.text).value_or(json{});

        // Confluent's readers expect no length even if there is a logical type.
        if (!raw && avro::type_word(top) == "bytes")
            settings::refuse(
                {"the Avro schema \"bytes\" takes no encoder: its readers expect the content alone, "
                 "with no length before it"});
        made.record_name = avro::record_name(top, references);
        made.locate = [](const std::string& /*registered*/) { return place_in_schema{}; };
        made.own_must_fit = true;
        made.fit = [](const schema_tree& local, const schema_tree& registered) {
            return avro::comparison{local, registered}.run();
        };
        return made;
    };
}

}  // namespace kurier::detail
