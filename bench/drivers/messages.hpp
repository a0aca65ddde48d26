#pragma once

// The values of the workloads with a schema: JSON text, or Protobuf messages of about the same size.

#include <google/protobuf/type.pb.h>

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "workload.hpp"

namespace bench {

/// A generated class that libprotobuf has, so that no protoc is needed. Four numbers and three strings are set.
using message = google::protobuf::Field;

class message_source {
public:
    message_source(const arguments& args, const record_source& text)
        : text_(&text), is_protobuf_(args.text("schema") == "protobuf"), messages_(1024) {
        for (std::size_t i = 0; i < messages_.size(); ++i) {
            const std::string_view value = text.value(i);
            message& made = messages_[i];
            made.set_kind(message::TYPE_STRING);
            made.set_cardinality(message::CARDINALITY_REPEATED);
            made.set_number(static_cast<int>(i * 7919));
            made.set_oneof_index(static_cast<int>(i));
            made.set_name(std::string{value.substr(0, 10)});
            made.set_type_url(std::string{value.substr(10, 20)});
            made.set_default_value(std::string{value.substr(45)});
        }
    }

    bool is_protobuf() const { return is_protobuf_; }
    const message& at(std::size_t i) const { return messages_[i % messages_.size()]; }

    /// The least that a program can do by hand: it has the id, and reuses one buffer.
    std::string_view by_hand(std::size_t i) {
        constexpr std::size_t id_bytes = 5;
        if (!is_protobuf_) {
            const std::string_view value = text_->value(i);
            std::ranges::copy(value, &buffer_[id_bytes]);
            return {buffer_.data(), id_bytes + value.size()};
        }
        const std::size_t size = at(i).ByteSizeLong();
        buffer_[id_bytes] = buffer_[id_bytes + 1] = 2;  // The second message of its file.
        at(i).SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(&buffer_[id_bytes + 2]));
        return {buffer_.data(), id_bytes + 2 + size};
    }

private:
    const record_source* text_;
    bool is_protobuf_;
    std::vector<message> messages_;
    std::string buffer_ = std::string{"\0\0\0\0\1", 5} + std::string(2 * text_->value(0).size(), '\0');
};

}  // namespace bench
