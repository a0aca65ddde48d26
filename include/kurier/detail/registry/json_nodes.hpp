#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/registry/schema_text.hpp>

// The parts of a JSON Schema, and the way from one to another.
namespace kurier::detail::json_schema {

using documents = std::map<std::string, json>;

inline bool is_among(std::string_view word, std::string_view list) {
    return settings::any_word(list, [word](std::string_view each) { return each == word; });
}

/// Whether a keyword has no say in which documents are valid.
inline bool is_annotation(std::string_view keyword) {
    return keyword.starts_with("x-") ||
           is_among(keyword,
                    "title description default examples deprecated readOnly writeOnly $comment $schema $id id $anchor "
                    "definitions $defs javaType connect.index confluent:tags");
}

/// The address that a schema gives itself, if any.
inline std::string address_of(const json& schema) {
    const std::string id = text_in(schema, schema.contains("$id") ? "$id" : "id");
    return id.substr(0, id.find('#'));
}

/// A schema, or the value of one of its keywords.
struct node {
    const json* value = nullptr;
    const json* base = nullptr;  ///< What "#" means here.
    const documents* all = nullptr;

    static node top_of(const documents& all) { return {&all.at(""), &all.at(""), &all}; }

    const json* find(const std::string& keyword) const { return member_of(*value, keyword); }

    node at(const json& inner) const { return {&inner, address_of(inner).empty() ? base : &inner, all}; }

    /// The schema under a keyword. One that is left out allows everything.
    node under(const std::string& keyword) const {
        static const json anything = true;
        const json* const found = find(keyword);
        return at(found != nullptr ? *found : anything);
    }

    /// Where `$ref` leads. Nothing if that is outside the documents, or is no JSON pointer.
    std::optional<node> target() const {
        const std::string reference = text_in(*value, "$ref");
        const std::size_t mark = reference.find('#');
        const json* const start = mark == 0 ? base : document(reference.substr(0, mark));
        if (start == nullptr) return std::nullopt;

        node reached{start, start, all};
        if (mark == settings::nowhere || mark + 1 == reference.size()) return reached;
        if (reference[mark + 1] != '/') return std::nullopt;
        try {
            // One step at a time, since any of them may set a new base.
            for (const std::string_view step : settings::split(std::string_view{reference}.substr(mark + 1), "/"))
                reached = reached.at(reached.value->at(json::json_pointer{settings::join({"/", step})}));
        } catch (const json::exception&) {
            return std::nullopt;
        }
        return reached;
    }

private:
    const json* document(const std::string& name) const {
        if (name.empty()) return nullptr;
        const std::string own = address_of(*base);
        const std::string beside = own.substr(0, own.rfind('/') + 1) + (name.starts_with("./") ? name.substr(2) : name);
        for (const std::string& wanted : {name, beside}) {
            if (const auto found = all->find(wanted); found != all->end() && !wanted.empty()) return &found->second;
            if (wanted == own) return base;
        }
        for (const auto& each : *all) {
            if (address_of(each.second) == beside || address_of(each.second) == name) return &each.second;
        }
        return nullptr;
    }
};

/// Ends a comparison that would take too long.
class work_limit {
public:
    void spend(std::size_t steps = 1) {
        constexpr std::size_t most = 1'000'000;
        spent_ += steps;
        if (spent_ > most) refuse_fit({}, {"the schemas are too intricate to compare"});
    }

private:
    std::size_t spent_ = 0;
};

}  // namespace kurier::detail::json_schema
