#pragma once

#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/registry/json_fit.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::detail {

KURIER_INLINE schema_describer describe_json_schema(std::string text, std::vector<schema_reference> references) {
    return [text = std::move(text), references = std::move(references)](const schema_options& /*options*/) {
        local_schema made{.type = "JSON", .text = clean_schema_text("the JSON Schema", text), .references = references};
        made.record_name = text_in(parse_schema_json(made.text).value_or(json{}), "title");
        made.locate = [](const std::string& /*registered*/) { return place_in_schema{}; };
        made.fit = [](const schema_tree& local, const schema_tree& registered) {
            json_schema::comparison{local, registered}.run();
            return place_in_schema{};
        };
        return made;
    };
}

}  // namespace kurier::detail
