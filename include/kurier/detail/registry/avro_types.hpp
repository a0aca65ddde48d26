#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/registry/schema_text.hpp>

namespace kurier::detail::avro {

/// What decides a type's bytes and their meaning.
struct type {
    struct field {
        std::string name{};
        const type* content = nullptr;
    };

    std::string kind{};     ///< Avro's word, or "union". Empty for a use of a name.
    std::string name{};     ///< In full, but for a use, which has it as written.
    std::string space{};    ///< The namespace around a use.
    std::string logical{};  ///< Such as "date" or "decimal(9, 2)".
    std::string size{};
    std::vector<std::string> symbols{};
    std::vector<field> fields{};
    std::vector<const type*> inner{};  ///< The branches, the items or the values.
};

inline bool is_primitive(std::string_view word) {
    return settings::any_word("null boolean int long float double bytes string",
                              [word](std::string_view each) { return each == word; });
}

/// The word in "word" or {"type": "word"}.
inline std::string type_word(const json& schema) {
    const std::string word = schema.is_string() ? schema.get<std::string>() : text_in(schema, "type");
    return word == "error" && schema.contains("fields") ? "record" : word;
}

/// The name that a definition gives, where `space` is the namespace around it.
inline std::string full_name(const json& definition, const std::string& space) {
    std::string name = text_in(definition, "name");
    if (name.starts_with('.')) return name.substr(1);
    if (name.empty() || settings::contains(name, '.')) return name;

    const json* const stated = member_of(definition, "namespace");
    const std::string own = stated != nullptr && stated->is_string() ? stated->get<std::string>() : space;
    return own.empty() ? name : own + "." + name;
}

/// A schema with its references. It throws `schema_misfit` for what it cannot understand.
class schema {
public:
    /// `side` is "local" or "registered".
    schema(const schema_tree& tree, std::string_view side)
        : side_(side), documents_(parse_schema_documents(tree, side)) {
        for (const auto& [name, document] : documents_) {
            const type& top = read(document, "");
            if (name.empty()) root_ = &top;
        }
    }

    schema(const schema&) = delete;
    schema& operator=(const schema&) = delete;

    const type& root() const { return resolve(*root_); }

    /// The definition, if `given` only uses a name.
    const type& resolve(const type& given) const {
        if (!given.kind.empty()) return given;
        auto found = named_.end();
        if (!settings::contains(given.name, '.')) found = named_.find(given.space + "." + given.name);
        if (found == named_.end()) found = named_.find(given.name);
        if (found == named_.end()) refuse({"does not define the type ", given.name});
        if (found->second.disputed) refuse({"defines the type ", given.name, " in two ways"});
        return *found->second.defined;
    }

private:
    struct definition {
        const type* defined = nullptr;
        const json* source = nullptr;
        bool disputed = false;
    };

    [[noreturn]] void refuse(std::initializer_list<std::string_view> words) const {
        refuse_fit({}, {document_words(side_, ""), " ", settings::join(words)});
    }

    const json& needed(const json& source, const char* name) const {
        const json* const found = member_of(source, name);
        if (found == nullptr) refuse({"lacks \"", name, "\" where Avro needs it"});
        return *found;
    }

    const json& needed_array(const json& source, const char* name) const {
        const json& found = needed(source, name);
        if (!found.is_array()) refuse({"has \"", name, "\" that are no array"});
        return found;
    }

    const type& read(const json& source, const std::string& space) {
        type& made = types_.emplace_back();
        if (source.is_array()) {
            made.kind = "union";
            for (const json& branch : source) made.inner.push_back(&read(branch, space));
            return made;
        }

        const std::string word = type_word(source);
        if (word.empty()) refuse({"has something that is no type where Avro needs one"});
        made.logical = logical_type(source);
        if (is_primitive(word)) {
            made.kind = word;
        } else if (source.is_object() && (word == "array" || word == "map")) {
            made.kind = word;
            made.inner.push_back(&read(needed(source, word == "array" ? "items" : "values"), space));
        } else if (source.is_object() && (word == "record" || word == "enum" || word == "fixed")) {
            made.kind = word;
            define(made, source, space);
        } else {
            made.name = word;
            made.space = space;
        }
        return made;
    }

    void define(type& made, const json& source, const std::string& space) {
        constexpr std::size_t longest_name = 1000;  // Each type inside copies the namespace.
        made.name = full_name(source, space);
        if (made.name.empty() || made.name.size() > longest_name) refuse({"has a ", made.kind, " with no proper name"});

        // Two references may well hold the same definition.
        definition& known = named_.try_emplace(made.name, definition{&made, &source}).first->second;
        if (known.source != &source && *known.source != source) known.disputed = true;

        if (made.kind == "fixed") {
            made.size = number_text(needed(source, "size"));
        } else if (made.kind == "enum") {
            for (const json& symbol : needed_array(source, "symbols")) made.symbols.push_back(json_text(symbol));
        } else {
            const std::size_t dot = made.name.rfind('.');
            const std::string own_space = dot == settings::nowhere ? "" : made.name.substr(0, dot);
            for (const json& field : needed_array(source, "fields"))
                made.fields.push_back({text_in(field, "name"), &read(needed(field, "type"), own_space)});
        }
    }

    static std::string number_text(const json& number) {
        return number.is_string() ? number.get<std::string>() : json_text(number);
    }

    static std::string logical_type(const json& source) {
        std::string name = text_in(source, "logicalType");
        if (name != "decimal") return name;
        const auto number = [&source](const char* key) {
            const json* const found = member_of(source, key);
            return found != nullptr ? number_text(*found) : "0";
        };
        return settings::join({"decimal(", number("precision"), ", ", number("scale"), ")"});
    }

    std::string side_;
    std::map<std::string, json> documents_;
    std::deque<type> types_;
    std::map<std::string, definition> named_;
    const type* root_ = nullptr;
};

}  // namespace kurier::detail::avro
