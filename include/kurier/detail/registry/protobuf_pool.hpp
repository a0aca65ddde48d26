#pragma once

#include <google/protobuf/descriptor.h>
#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/registry/protobuf_text.hpp>

namespace kurier::detail::protobuf {

/// Whether registries and readers have a file of their own by this name. These are those of Confluent's server.
inline bool is_known_file(std::string_view name) {
    const auto is_in = [name](std::string_view folder, std::initializer_list<std::string_view> files) {
        const auto is_it = [&](std::string_view file) {
            return name == std::string{folder}.append(file).append(".proto");
        };
        return std::any_of(files.begin(), files.end(), is_it);
    };
    return is_in("google/protobuf/", {"any", "api", "descriptor", "duration", "empty", "field_mask", "source_context",
                                      "struct", "timestamp", "type", "wrappers"}) ||
           is_in("google/type/", {"calendar_period", "color", "date", "datetime", "dayofweek", "decimal", "expr",
                                  "fraction", "interval", "latlng", "money", "month", "phone_number", "postal_address",
                                  "quaternion", "timeofday"}) ||
           is_in("confluent/", {"meta", "type/decimal", "type/variant"});
}

/// Without a collector, Protobuf prints its errors.
class first_pool_error : public pb::DescriptorPool::ErrorCollector {
public:
    const std::string& words() const noexcept { return words_; }

#if GOOGLE_PROTOBUF_VERSION >= 4022000
    void RecordError(absl::string_view /*file*/, absl::string_view element, const pb::Message* /*descriptor*/,
                     ErrorLocation /*location*/, absl::string_view message) override {
#else
    void AddError(const std::string& /*file*/, const std::string& element, const pb::Message* /*descriptor*/,
                  ErrorLocation /*location*/, const std::string& message) override {
#endif
        if (words_.empty()) words_ = std::string{element} + ": " + std::string{message};
    }

private:
    std::string words_;
};

/// The types of one side of a comparison, apart from those that the program was built with.
///
/// What is missing is let pass: a custom option is then ignored, and a type has no fields. So only what the local
/// message uses can be in the way.
class type_pool {
public:
    /// `side` is "local" or "registered". `spare` has the known files that `tree` may import without a reference.
    /// Throws `schema_misfit`.
    type_pool(const schema_tree& tree, const std::vector<schema_tree::named_text>& spare, std::string_view side)
        : side_(side) {
        pool_.AllowUnknownDependencies();
        for (const schema_tree::named_text& reference : tree.references) add(reference, spare);
        add({"", tree.text}, spare);
    }

    const pb::Descriptor& message(const std::string& full_name) const {
        const pb::Descriptor* const found = pool_.FindMessageTypeByName(full_name);
        if (found == nullptr) refuse_fit({}, {document_words(side_, ""), " has no message ", full_name});
        return *found;
    }

private:
    void add(const schema_tree::named_text& given, const std::vector<schema_tree::named_text>& spare) {
        const std::string name = given.name.empty() ? "(schema)" : given.name;
        if (pool_.FindFileByName(name) != nullptr) return;
        reading<pb::FileDescriptorProto> file = read_file(given.text);
        if (!file.value) refuse_fit({}, {document_words(side_, given.name), " cannot be read: ", file.problem});

        for (const schema_tree::named_text& known : spare) {
            const auto& imports = file.value->dependency();
            if (is_known_file(known.name) && std::find(imports.begin(), imports.end(), known.name) != imports.end())
                add(known, spare);
        }
        file.value->set_name(name);
        keep_types(*file.value);
        first_pool_error error;
        if (pool_.BuildFileCollectingErrors(*file.value, &error) == nullptr)
            refuse_fit({}, {document_words(side_, given.name), " is not valid: ", error.words()});
    }

    // Without the extensions, every custom option is unknown.
    static void keep_types(pb::FileDescriptorProto& file) {
        file.clear_service();
        file.clear_extension();
        file.clear_source_code_info();
        for (pb::DescriptorProto& message : *file.mutable_message_type()) keep_types(message);
    }

    static void keep_types(pb::DescriptorProto& message) {
        message.clear_extension();
        for (pb::DescriptorProto& nested : *message.mutable_nested_type()) keep_types(nested);

        const auto marks_entry = [](const pb::UninterpretedOption& option) {
            return option.name_size() == 1 && option.name(0).name_part() == map_entry_stand_in &&
                   option.identifier_value() == "true";
        };
        const auto& options = message.options().uninterpreted_option();
        if (std::any_of(options.begin(), options.end(), marks_entry)) message.mutable_options()->set_map_entry(true);
    }

    std::string side_;
    pb::DescriptorPool pool_;
};

}  // namespace kurier::detail::protobuf
