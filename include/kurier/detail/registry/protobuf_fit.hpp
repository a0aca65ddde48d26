#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include <kurier/detail/registry/protobuf_pool.hpp>

// Whether readers with the registered message see the values that the local one holds.
namespace kurier::detail::protobuf {

using field = pb::FieldDescriptor;

inline std::string words_for(const field& given) {
    if (given.is_map()) return "a map";
    std::string words = given.is_repeated() ? "repeated " : "";
    words += given.type_name();
    if (given.message_type() != nullptr) words += " " + std::string{given.message_type()->full_name()};
    if (given.enum_type() != nullptr) words += " " + std::string{given.enum_type()->full_name()};
    return words;
}

/// Whether every value of one type is read as the same value of the other.
inline bool reads_as(field::Type local, field::Type registered) {
    if (local == field::TYPE_INT32 && registered == field::TYPE_INT64) return true;
    if (local == field::TYPE_SINT32 && registered == field::TYPE_SINT64) return true;
    if (local == field::TYPE_UINT32 && (registered == field::TYPE_UINT64 || registered == field::TYPE_INT64))
        return true;
    return local == registered;
}

/// Other types may be renamed, but a Timestamp is no Duration, though they have the same fields.
inline bool is_other_known_type(const pb::Descriptor* local, const pb::Descriptor* registered) {
    if (local == nullptr || registered == nullptr || local->full_name() == registered->full_name()) return false;
    return is_known_file(local->file()->name()) || is_known_file(registered->file()->name());
}

/// What is read where nothing was written, in a form that serves only to compare.
inline std::string default_of(const field& given) {
    switch (given.cpp_type()) {
        case field::CPPTYPE_INT32: return std::to_string(given.default_value_int32());
        case field::CPPTYPE_INT64: return std::to_string(given.default_value_int64());
        case field::CPPTYPE_UINT32: return std::to_string(given.default_value_uint32());
        case field::CPPTYPE_UINT64: return std::to_string(given.default_value_uint64());
        case field::CPPTYPE_FLOAT: return std::to_string(std::bit_cast<std::uint32_t>(given.default_value_float()));
        case field::CPPTYPE_DOUBLE: return std::to_string(std::bit_cast<std::uint64_t>(given.default_value_double()));
        case field::CPPTYPE_BOOL: return given.default_value_bool() ? "true" : "false";
        case field::CPPTYPE_ENUM: return std::to_string(given.default_value_enum()->number());
        case field::CPPTYPE_STRING: return std::string{given.default_value_string()};
        default: return {};
    }
}

inline void compare_enums(const pb::EnumDescriptor& local, const pb::EnumDescriptor& registered,
                          const field_path& path) {
    for (int index = 0; index < local.value_count(); ++index) {
        const pb::EnumValueDescriptor& here = *local.value(index);
        const std::string number = std::to_string(here.number());
        const pb::EnumValueDescriptor* const namesake = registered.FindValueByName(here.name());
        if (namesake != nullptr && namesake->number() != here.number())
            refuse_fit(path, {here.name(), " is ", number, " here, but ", std::to_string(namesake->number()),
                              " in the registry"});
        if (registered.FindValueByNumber(here.number()) == nullptr)
            refuse_fit(path, {"the registered enum lacks ", here.name(), " = ", number});
    }
}

inline const field& counterpart(const field& local, const pb::Descriptor& registered, const field_path& path) {
    const std::string number = std::to_string(local.number());
    const field* const namesake = registered.FindFieldByName(local.name());
    if (namesake != nullptr && namesake->number() != local.number())
        refuse_fit(path,
                   {"its number is ", number, " here, but ", std::to_string(namesake->number()), " in the registry"});
    const field* const found = registered.FindFieldByNumber(local.number());
    if (found == nullptr) refuse_fit(path, {"the registered message has no field with its number, ", number});
    return *found;
}

inline void compare_fields(const field& local, const field& registered, const field_path& path) {
    // A list of entries may hold a key twice, so it is no map. A map is such a list.
    if (!reads_as(local.type(), registered.type()) || local.is_repeated() != registered.is_repeated() ||
        (registered.is_map() && !local.is_map()) ||
        is_other_known_type(local.message_type(), registered.message_type()))
        refuse_fit(path, {"it is ", words_for(local), " here, but ", words_for(registered), " in the registry"});
    if (registered.is_required() && !local.is_required()) refuse_fit(path, {"only the registered field is required"});
    if (local.enum_type() != nullptr) compare_enums(*local.enum_type(), *registered.enum_type(), path);
    if (!local.is_repeated() && !local.is_required() && default_of(local) != default_of(registered))
        refuse_fit(path, {"its default is not the same here as in the registry"});
}

/// Readers keep only the last field of a oneof, so the local message must never have two of them.
inline void compare_oneof(const pb::Descriptor& local, const pb::OneofDescriptor& registered, const field_path& path) {
    const field* first = nullptr;
    for (int index = 0; index < registered.field_count(); ++index) {
        const field* const here = local.FindFieldByNumber(registered.field(index)->number());
        if (here == nullptr) continue;
        if (first == nullptr) {
            first = here;
        } else if (here->containing_oneof() == nullptr || here->containing_oneof() != first->containing_oneof()) {
            refuse_fit(path.field(here->name()),
                       {"it may be set beside ", first->name(), " here, but in the registry both are in the oneof ",
                        registered.name()});
        }
    }
}

inline void check_added_fields(const pb::Descriptor& local, const pb::Descriptor& registered, const field_path& path) {
    for (int index = 0; index < registered.field_count(); ++index) {
        const field& there = *registered.field(index);
        if (local.FindFieldByNumber(there.number()) != nullptr) continue;
        if (there.is_required())
            refuse_fit(path.field(there.name()), {"only the registered message has this field, and it is required"});
        if (local.IsExtensionNumber(there.number()))
            refuse_fit(path.field(there.name()), {"the number of this registered field is one for extensions here"});
    }
}

/// Throws `schema_misfit`.
inline void compare_messages(const pb::Descriptor& local, const pb::Descriptor& registered) {
    type_pairs<pb::Descriptor> pairs;
    pairs.add(local, registered, field_path{}.field(local.full_name()));
    while (!pairs.empty()) {
        const auto next = pairs.take();
        for (int index = 0; index < next.local->field_count(); ++index) {
            const field& here = *next.local->field(index);
            const field_path path = next.path.field(here.name());
            const field& there = counterpart(here, *next.registered, path);
            compare_fields(here, there, path);
            if (here.message_type() != nullptr) pairs.add(*here.message_type(), *there.message_type(), path);
        }
        for (int index = 0; index < next.registered->oneof_decl_count(); ++index)
            compare_oneof(*next.local, *next.registered->oneof_decl(index), next.path);
        check_added_fields(*next.local, *next.registered, next.path);
    }
}

}  // namespace kurier::detail::protobuf
