#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/registry/protobuf_text.hpp>

// Where a message stands in its file, as readers count.
//
// protoc puts a map's entry type among the nested messages, at the place of the field, and in a descriptor readers
// count it. In text they count the messages that are written there: Confluent's Java reader parses the text, and the
// descriptor that its server makes for other readers has the entry types of `map<>` fields last. That server writes
// out the entry types of a descriptor that it is given, unless it normalizes.
namespace kurier::detail::protobuf {

using indexes = std::vector<std::size_t>;

inline std::string encode_indexes(const indexes& path) {
    if (path == indexes{0}) return encode_index(0);
    std::string bytes = encode_index(path.size());
    for (const std::size_t step : path) bytes += encode_index(step);
    return bytes;
}

/// The names from the outermost message to the one with `full_name`. None if that is not in the package.
inline std::vector<std::string_view> names_within(std::string_view package, std::string_view full_name) {
    const std::string prefix = package.empty() ? "" : settings::join({package, "."});
    if (!full_name.starts_with(prefix)) return {};
    return settings::split(full_name.substr(prefix.size()), ".");
}

/// Empty if the file has no such message.
inline indexes find_in_descriptor(const pb::FileDescriptorProto& file, std::string_view full_name) {
    indexes path;
    const auto* messages = &file.message_type();
    for (const std::string_view name : names_within(file.package(), full_name)) {
        int index = 0;
        while (index < messages->size() && messages->Get(index).name() != name) ++index;
        if (index == messages->size()) return {};
        path.push_back(static_cast<std::size_t>(index));
        messages = &messages->Get(index).nested_type();
    }
    return path;
}

inline std::string package_in(const std::vector<token>& tokens) {
    int depth = 0;
    bool starts_statement = true;
    for (auto at = tokens.begin(); at != tokens.end(); ++at) {
        if (depth == 0 && starts_statement && at->text == "package") {
            std::string package;
            while (++at != tokens.end() && at->text != ";") package += at->text;
            return package;
        }
        if (at->text == "{") ++depth;
        if (at->text == "}") --depth;
        starts_statement = at->text == ";" || at->text == "}";
    }
    return {};
}

/// Empty if the file has no such message. It needs no parser, so the text may be newer than this Protobuf.
inline indexes find_in_text(const std::vector<token>& tokens, std::string_view full_name) {
    const std::vector<std::string_view> names = names_within(package_in(tokens), full_name);
    indexes path;
    std::size_t depth = 0;
    std::size_t passed = 0;
    for (std::size_t at = 0; at < tokens.size() && path.size() < names.size(); ++at) {
        if (tokens[at].text == "}" && --depth < path.size()) return {};
        if (tokens[at].text != "{") continue;
        const bool is_candidate = depth == path.size() && at >= 2 && tokens[at - 2].text == "message";
        ++depth;
        if (!is_candidate) continue;
        if (tokens[at - 1].text == names[path.size()]) {
            path.push_back(passed);
            passed = 0;
        } else {
            ++passed;
        }
    }
    return path.size() == names.size() ? path : indexes{};
}

/// Takes either form. The value is empty if the file has no such message.
inline reading<indexes> find_message(std::string_view text, std::string_view full_name) {
    if (is_base64(text)) {
        const reading<pb::FileDescriptorProto> file = read_file(text);
        if (!file.value) return {.problem = file.problem};
        return {.value = find_in_descriptor(*file.value, full_name)};
    }
    const reading<std::vector<token>> tokens = read_tokens(text);
    if (!tokens.value) return {.problem = tokens.problem};
    if (tokens.value->empty()) return {.problem = "it is empty"};
    return {.value = find_in_text(*tokens.value, full_name)};
}

/// The indexes that hold in every form of the message's own file. Nothing if they depend on the form.
inline std::optional<indexes> certain_indexes(const pb::Descriptor& message) {
    indexes path;
    for (const pb::Descriptor* step = &message; step != nullptr; step = step->containing_type()) {
        const pb::Descriptor* const outer = step->containing_type();
        for (int earlier = 0; outer != nullptr && earlier < step->index(); ++earlier) {
            if (outer->nested_type(earlier)->options().map_entry()) return std::nullopt;
        }
        path.insert(path.begin(), static_cast<std::size_t>(step->index()));
    }
    return path;
}

/// `otherwise` serves if the text cannot be read. Throws `schema_misfit`.
inline place_in_schema locate(std::string_view registered, std::string_view full_name,
                              const std::optional<indexes>& otherwise) {
    const reading<indexes> found = find_message(registered, full_name);
    const std::optional<indexes>& path = found.value ? found.value : otherwise;
    if (!path) refuse_fit({}, {"the registered schema cannot be read: ", found.problem});
    if (path->empty()) refuse_fit({}, {"the registered schema has no message ", full_name});
    return {.indexes = encode_indexes(*path)};
}

}  // namespace kurier::detail::protobuf
