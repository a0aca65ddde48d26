#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include <kurier/detail/registry/protobuf_pool.hpp>

// A generated file and its imports, as a registry is given them.
namespace kurier::detail::protobuf {

inline std::string text_of(const pb::FileDescriptor& file) {
    pb::FileDescriptorProto copy;
    file.CopyTo(&copy);
    return encode_file(copy);
}

/// Adds what `file` imports to `files`, deepest first, and returns the names of those that it imports itself.
inline std::vector<std::string> add_imports(const pb::FileDescriptor& file, bool skip_known,
                                            std::vector<local_schema::file>& files) {
    std::vector<std::string> names;
    for (int index = 0; index < file.dependency_count(); ++index) {
        const pb::FileDescriptor* const imported = file.dependency(index);
        if (imported == nullptr) continue;  // A weak import that is not linked.
        const std::string name{imported->name()};
        if (skip_known && is_known_file(name)) continue;

        names.push_back(name);
        const auto is_it = [&name](const local_schema::file& each) { return each.name == name; };
        if (std::any_of(files.begin(), files.end(), is_it)) continue;
        std::vector<std::string> imports = add_imports(*imported, skip_known, files);
        files.push_back({name, text_of(*imported), std::move(imports)});
    }
    return names;
}

/// The file with all its imports, the known ones too.
inline schema_tree tree_of(const pb::FileDescriptor& file) {
    std::vector<local_schema::file> files;
    add_imports(file, /*skip_known=*/false, files);
    schema_tree tree{.text = text_of(file)};
    for (const local_schema::file& each : files) tree.references.push_back({each.name, each.text});
    return tree;
}

}  // namespace kurier::detail::protobuf
