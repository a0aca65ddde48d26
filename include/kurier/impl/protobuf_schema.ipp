#pragma once

#include <string>

#include <kurier/detail/registry/protobuf_files.hpp>
#include <kurier/detail/registry/protobuf_fit.hpp>
#include <kurier/detail/registry/protobuf_indexes.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::detail {

KURIER_INLINE schema_describer describe_protobuf_schema(const google::protobuf::Descriptor& message) {
    return [&message](const schema_options& options) {
        const schema_tree own = protobuf::tree_of(*message.file());
        local_schema made{.type = "PROTOBUF", .record_name = std::string{message.full_name()}, .text = own.text};
        made.imports = protobuf::add_imports(*message.file(), options.skip_known_types, made.files);

        const std::string& name = made.record_name;
        made.locate = [name, certain = protobuf::certain_indexes(message)](const std::string& registered) {
            return protobuf::locate(registered, name, certain);
        };
        made.fit = [name, own](const schema_tree& /*local*/, const schema_tree& registered) {
            place_in_schema place = protobuf::locate(registered.text, name, std::nullopt);
            const protobuf::type_pool here{own, {}, "local"};
            const protobuf::type_pool there{registered, own.references, "registered"};
            protobuf::compare_messages(here.message(name), there.message(name));
            return place;
        };
        return made;
    };
}

}  // namespace kurier::detail
