#pragma once

// An encoder for avro_serializer that has Apache's C library write the bytes.

#include <avro.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include <kurier/serializer.hpp>

namespace driver {

/// Its values are JSON text. It knows records, arrays, strings, longs, and unions of null and one other type.
class avro_encoder {
public:
    using value_type = std::optional<std::string>;

    explicit avro_encoder(const std::string& schema_text) {
        avro_schema_t schema = nullptr;
        check(avro_schema_from_json_length(schema_text.data(), schema_text.size(), &schema));
        type_.reset(avro_generic_class_from_schema(schema), [](avro_value_iface_t* type) { type->decref_iface(type); });
        avro_schema_decref(schema);
    }

    kurier::bytes_view serialize(const value_type& text, kurier::send_context& context) const {
        if (!text) return std::nullopt;
        avro_value_t value;
        check(avro_generic_value_new(type_.get(), &value));
        fill(value, nlohmann::json::parse(*text));

        std::size_t size = 0;
        check(avro_value_sizeof(&value, &size));
        const std::span<char> room = context.allocate(size);
        avro_writer_t writer = avro_writer_memory(room.data(), static_cast<std::int64_t>(size));
        check(avro_value_write(writer, &value));
        avro_writer_free(writer);
        avro_value_decref(&value);
        return room;
    }

private:
    static void check(int status) {
        if (status != 0) throw std::runtime_error{avro_strerror()};
    }

    static void fill(avro_value_t& value, const nlohmann::json& given) {
        const avro_value_iface_t& calls = *value.iface;
        avro_value_t part;
        switch (calls.get_type(&calls, value.self)) {
            case AVRO_NULL: return check(calls.set_null(&calls, value.self));
            case AVRO_INT64: return check(calls.set_long(&calls, value.self, given.get<std::int64_t>()));
            case AVRO_STRING: return check(calls.set_string(&calls, value.self, given.get<std::string>().c_str()));
            case AVRO_UNION:
                check(calls.set_branch(&calls, value.self, given.is_null() ? 0 : 1, &part));
                return fill(part, given);
            case AVRO_ARRAY:
                for (const nlohmann::json& item : given) {
                    check(calls.append(&calls, value.self, &part, nullptr));
                    fill(part, item);
                }
                return;
            case AVRO_RECORD:
                for (const auto& field : given.items()) {
                    check(calls.get_by_name(&calls, value.self, field.key().c_str(), &part, nullptr));
                    fill(part, field.value());
                }
                return;
            default: throw std::invalid_argument{"the encoder does not know this type"};
        }
    }

    std::shared_ptr<avro_value_iface_t> type_;
};

}  // namespace driver
