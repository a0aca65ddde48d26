#pragma once

// The APIs that a producer uses, and the frames that their messages travel in.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/wire/schema.hpp>

namespace kurier::detail {

/// An API and the versions of it that kurier speaks. Every broker from 2.1 on has some of them.
struct api {
    std::string_view name;
    std::int16_t key;
    std::int16_t min;
    std::int16_t max;
    std::int16_t first_flexible;

    constexpr bool flexible(std::int16_t version) const noexcept { return version >= first_flexible; }
};

inline constexpr api produce_api{"Produce", 0, 3, 13, 9};
inline constexpr api metadata_api{"Metadata", 3, 1, 13, 9};
inline constexpr api find_coordinator_api{"FindCoordinator", 10, 1, 6, 3};
inline constexpr api sasl_handshake_api{"SaslHandshake", 17, 1, 1, INT16_MAX};
inline constexpr api api_versions_api{"ApiVersions", 18, 0, 4, 3};
inline constexpr api create_topics_api{"CreateTopics", 19, 2, 7, 5};
inline constexpr api init_producer_id_api{"InitProducerId", 22, 0, 5, 2};
inline constexpr api add_partitions_to_txn_api{"AddPartitionsToTxn", 24, 0, 3, 3};
inline constexpr api add_offsets_to_txn_api{"AddOffsetsToTxn", 25, 0, 4, 3};
inline constexpr api end_txn_api{"EndTxn", 26, 0, 5, 3};
inline constexpr api txn_offset_commit_api{"TxnOffsetCommit", 28, 0, 5, 3};
inline constexpr api sasl_authenticate_api{"SaslAuthenticate", 36, 0, 2, 2};

inline constexpr std::int16_t first_produce_with_zstd = 7;
inline constexpr std::int16_t first_produce_of_transactions_v2 = 12;
inline constexpr std::int16_t first_produce_by_id = 13;
inline constexpr std::int16_t first_metadata_with_auto_create = 4;
inline constexpr std::int16_t first_metadata_with_ids = 10;
inline constexpr std::int16_t first_create_topics_with_defaults = 4;

/// The part of a request header that is never flexible. A flexible request has tagged fields after it.
struct request_header {
    std::int16_t key = 0;
    std::int16_t version = 0;
    std::int32_t correlation_id = 0;
    std::optional<std::string> client_id{};

    static void fields(auto& io, auto& self) { io(self.key, self.version, self.correlation_id, self.client_id); }
};

// A client that does not know the broker's versions yet must be able to read this reply's header.
constexpr bool reply_header_has_tags(const api& of, std::int16_t version) noexcept {
    return of.flexible(version) && of.key != api_versions_api.key;
}

/// Behind the requests that `out` has.
template <class Request>
void append_request(frame_buffer& out, const request_header& header, const Request& request) {
    const frame_buffer::mark start = out.end();
    message_writer{out, header.version, false}(std::int32_t{0}, header);
    const bool flexible = Request::kind.flexible(header.version);
    message_writer body{out, header.version, flexible};
    if (flexible) body.varint(0);
    body(request);
    out.close_frame(start);
}

template <class Request>
void write_request(frame_buffer& out, const request_header& header, const Request& request) {
    out.clear();
    append_request(out, header, request);
}

template <class Reply>
void write_reply(frame_buffer& out, std::int16_t version, std::int32_t correlation_id, const Reply& reply) {
    out.clear();
    message_writer body{out, version, Reply::kind.flexible(version)};
    body(std::int32_t{0}, correlation_id);
    if (reply_header_has_tags(Reply::kind, version)) body.varint(0);
    body(reply);
    out.close_frame();
}

template <class Message>
bool read_body(byte_span bytes, std::int16_t version, bool header_tags, Message& message, std::string_view* problem) {
    byte_reader in{bytes};
    message_reader body{in, version, Message::kind.flexible(version)};
    if (header_tags) body.each_tag([](std::uint64_t, byte_span) {});
    body(message);
    if (problem != nullptr && !body.problem().empty()) *problem = body.problem();
    return in.ok();
}

/// `bytes` follow the `request_header`.
template <class Request>
bool read_request(byte_span bytes, std::int16_t version, Request& request) {
    return read_body(bytes, version, Request::kind.flexible(version), request, nullptr);
}

/// `bytes` follow the correlation id. If the reply is refused for passing a limit of reply_budget.hpp, `problem` is
/// set to static text that names the limit; otherwise it is left alone.
template <class Reply>
bool read_reply(byte_span bytes, std::int16_t version, Reply& reply, std::string_view* problem = nullptr) {
    return read_body(bytes, version, reply_header_has_tags(Reply::kind, version), reply, problem);
}

}  // namespace kurier::detail
