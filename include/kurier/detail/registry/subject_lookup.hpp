#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/registry/frame_bytes.hpp>
#include <kurier/detail/registry/reference_walk.hpp>
#include <kurier/detail/registry/schema_choice.hpp>

namespace kurier::detail {

/// The steps from a subject to its frame, at one address. They throw `lookup_error`.
class subject_lookup {
public:
    subject_lookup(registry_client& client, const schema_choice& choice, const local_schema& local, std::string subject)
        : client_(client), choice_(choice), local_(local), subject_(std::move(subject)) {}

    schema_frame run() {
        const registered_schema schema = fetch();
        refuse_rules(schema);
        const place_in_schema place = place_in(schema);
        const std::int32_t id = schema.id.value_or(-1);
        return choice_.in_header ? header_frame(id, schema.guid, place) : prefix_frame(id, place);
    }

private:
    registered_schema fetch() {
        if (choice_.source == schema_source::fixed_id) return client_.by_id(subject_, choice_.id);
        if (choice_.source == schema_source::latest_version) return latest();

        for (const local_schema::file& file : local_.files) versions_[file.name] = version_of(file);
        offered_schema own = offer(file_references(local_.imports), local_.text);
        own.references.insert(own.references.end(), local_.references.begin(), local_.references.end());
        return choice_.source == schema_source::registering ? add(own) : client_.look_up(subject_, own);
    }

    offered_schema offer(std::vector<schema_reference> references, const std::string& text) const {
        return {local_.type, text, std::move(references), choice_.normalize};
    }

    std::vector<schema_reference> file_references(const std::vector<std::string>& imports) const {
        std::vector<schema_reference> all;
        all.reserve(imports.size());
        for (const std::string& name : imports) all.push_back({name, name, versions_.at(name)});
        return all;
    }

    /// A node that passed a write on to its leader may not have it yet.
    template <class Ask>
    static registered_schema after_writing(Ask ask) {
        try {
            return ask();
        } catch (const lookup_error& error) {
            if (error.code() != errc::schema_not_found) throw;
            throw lookup_error{errc::connection_failed,
                               std::string{error.what()} + "; it has only just been registered"};
        }
    }

    std::int32_t version_of(const local_schema::file& file) {
        const offered_schema schema = offer(file_references(file.imports), file.text);
        const auto look_up = [&] { return client_.look_up(file.name, schema); };
        if (!choice_.registers_imports) return look_up().version.value_or(-1);
        const registered_schema added = client_.add(file.name, schema);
        return added.version ? *added.version : after_writing(look_up).version.value_or(-1);
    }

    registered_schema add(const offered_schema& schema) {
        registered_schema added = client_.add(subject_, schema);
        if (!added.text.empty() && !(choice_.in_header && added.guid.empty())) return added;
        return after_writing([&] { return completed(added); });
    }

    /// No type means Avro, but some servers give a version's type only under its id.
    registered_schema latest() {
        const registered_schema schema = client_.version(subject_, -1);
        return schema.type.empty() ? completed(schema) : schema;
    }

    /// With what the registry keeps under its id.
    registered_schema completed(registered_schema schema) {
        registered_schema kept = client_.by_id(subject_, schema.id.value_or(-1));
        if (schema.text.empty()) schema.text = std::move(kept.text);
        if (schema.type.empty()) schema.type = std::move(kept.type);
        if (schema.guid.empty()) schema.guid = std::move(kept.guid);
        if (schema.references.empty()) schema.references = std::move(kept.references);
        if (schema.writer_rules.empty()) schema.writer_rules = std::move(kept.writer_rules);
        return schema;
    }

    std::string name_of(const registered_schema& schema) const {
        const std::string id = "id " + std::to_string(schema.id.value_or(-1));
        const std::string which = schema.version ? "version " + std::to_string(*schema.version) + " (" + id + ")" : id;
        return client_.of_subject(which, subject_) + " in " + client_.name();
    }

    void refuse_rules(const registered_schema& schema) const {
        if (schema.writer_rules.empty()) return;
        std::string names;
        for (const std::string& name : schema.writer_rules) names += (names.empty() ? "" : ", ") + name;
        throw lookup_error{
            errc::schema_has_rules,
            name_of(schema) + " has rules that a producer must run, and kurier runs none: " + client_.shown(names)};
    }

    place_in_schema place_in(const registered_schema& schema) {
        const bool is_own = choice_.source == schema_source::registering || choice_.source == schema_source::look_up;
        try {
            if (!is_own || (local_.own_must_fit && schema.text != local_.text)) return fit(schema);
            return local_.locate ? local_.locate(schema.text) : place_in_schema{};
        } catch (const schema_misfit& misfit) {
            std::string words =
                "the local schema does not fit " + name_of(schema) + ": " + client_.shown(misfit.what());
            if (!choice_.lax_setting.empty())
                words +=
                    "; " + choice_.lax_setting + "=false cannot be honoured, since readers would misread the bytes";
            throw lookup_error{errc::schema_incompatible, words};
        }
    }

    place_in_schema fit(const registered_schema& schema) {
        const std::string type = schema.type.empty() ? "AVRO" : schema.type;
        if (type != local_.type) throw schema_misfit{"that one is " + type + ", and the local one is " + local_.type};
        // JSON reads the same under any schema.
        if (type == "JSON" && !choice_.lax_setting.empty()) return {};

        schema_tree own = reference_walk::tree_of(client_, subject_, local_.text, local_.references);
        for (const local_schema::file& file : local_.files) own.references.push_back({file.name, file.text});
        return local_.fit(own, reference_walk::tree_of(client_, subject_, schema.text, schema.references));
    }

    registry_client& client_;
    const schema_choice& choice_;
    const local_schema& local_;
    std::string subject_;
    std::map<std::string, std::int32_t> versions_;  ///< Of the files, by name.
};

}  // namespace kurier::detail
