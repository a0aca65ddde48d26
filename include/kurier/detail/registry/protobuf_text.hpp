#pragma once

// The parser itself is in libprotobuf.
#if !__has_include(<google/protobuf/compiler/parser.h>)
#error \
    "<kurier/registry/protobuf.hpp> needs google/protobuf/compiler/parser.h: on Debian or Ubuntu, install libprotoc-dev"
#endif

#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <boost/beast/core/detail/base64.hpp>
#include <climits>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/registry/schema_walk.hpp>

// The two forms in which a registry takes and gives a Protobuf file: its descriptor in base64, and .proto text.
namespace kurier::detail::protobuf {

namespace pb = ::google::protobuf;
namespace base64 = boost::beast::detail::base64;

inline std::string encode_file(const pb::FileDescriptorProto& file) {
    std::string bytes;
    {
        pb::io::StringOutputStream stream{&bytes};
        pb::io::CodedOutputStream out{&stream};
        out.SetSerializationDeterministic(true);  // A custom option may hold a map.
        if (!file.SerializePartialToCodedStream(&out)) settings::refuse({file.name(), " is too large to register"});
    }
    std::string text(base64::encoded_size(bytes.size()), '\0');
    base64::encode(text.data(), bytes.data(), bytes.size());
    return text;
}

/// No .proto text with a statement in it could pass for this.
inline bool is_base64(std::string_view text) { return settings::is_word(settings::trim(text), "+/="); }

inline std::optional<pb::FileDescriptorProto> decode_file(std::string_view text) {
    text = settings::trim(text);
    std::string bytes(text.size(), '\0');
    const auto [written, read] = base64::decode(bytes.data(), text.data(), text.size());
    bytes.resize(written);

#if GOOGLE_PROTOBUF_VERSION < 4022000
    const pb::LogSilencer quiet;  // Some builds print each string that is not UTF-8.
#endif
    pb::FileDescriptorProto file;
    if (text.find_first_not_of('=', read) != settings::nowhere || !file.ParsePartialFromString(bytes))
        return std::nullopt;
    return file;
}

/// Without a collector, Protobuf prints its errors.
class first_text_error : public pb::io::ErrorCollector {
public:
    const std::string& words() const noexcept { return words_; }

#if GOOGLE_PROTOBUF_VERSION >= 4022000
    void RecordError(int line, pb::io::ColumnNumber /*column*/, absl::string_view message) override {
#else
    void AddError(int line, pb::io::ColumnNumber /*column*/, const std::string& message) override {
#endif
        if (words_.empty()) words_ = "line " + std::to_string(line + 1) + ": " + std::string{message};
    }

private:
    std::string words_;
};

struct token {
    std::string text{};
    int line = 0;
};

/// What a file's text holds, or why that is not known.
template <class T>
struct reading {
    std::optional<T> value{};
    std::string problem{};
};

/// Tokens are the same in every syntax and edition. Protobuf's parser recurses, so deep nesting is refused here.
inline reading<std::vector<token>> read_tokens(std::string_view text) {
    constexpr int max_depth = 64;
    if (text.size() > INT_MAX) return {.problem = "it is too long"};
    pb::io::ArrayInputStream stream{text.data(), static_cast<int>(text.size())};
    first_text_error error;
    pb::io::Tokenizer tokenizer{&stream, &error};

    std::vector<token> tokens;
    int depth = 0;
    while (depth >= 0 && tokenizer.Next()) {
        tokens.push_back({tokenizer.current().text, tokenizer.current().line});
        if (tokens.back().text == "}") --depth;
        if (tokens.back().text == "{" && ++depth > max_depth) return {.problem = "it is nested too deeply"};
    }
    if (!error.words().empty()) return {.problem = error.words()};
    if (depth != 0) return {.problem = "its braces do not match"};
    return {.value = std::move(tokens)};
}

/// Confluent spells out a map's entry type, with the option `map_entry`, which newer parsers refuse. So they are shown
/// a custom option of this name.
inline constexpr std::string_view map_entry_stand_in = "kurier_map_entry";

inline std::string text_for_parser(const std::vector<token>& tokens) {
    // The parser prints a warning if the syntax is not stated.
    const bool has_syntax = !tokens.empty() && (tokens[0].text == "syntax" || tokens[0].text == "edition");
    std::string text = has_syntax ? "" : "syntax = \"proto2\";";
    token last;
    for (const token& each : tokens) {
        text.append(static_cast<std::size_t>(each.line - last.line), '\n');
        text += ' ';
        const bool is_map_entry = last.text == "option" && each.text == "map_entry";
        text += is_map_entry ? settings::join({"(", map_entry_stand_in, ")"}) : each.text;
        last = each;
    }
    return text;
}

/// Takes either form.
inline reading<pb::FileDescriptorProto> read_file(std::string_view given) {
    if (is_base64(given)) return {decode_file(given), "it is neither .proto text nor a descriptor in base64"};
    const reading<std::vector<token>> tokens = read_tokens(given);
    if (!tokens.value) return {.problem = tokens.problem};

#if GOOGLE_PROTOBUF_VERSION < 5027000
    if (!tokens.value->empty() && tokens.value->front().text == "edition")
        return {.problem = "it has an edition, which needs Protobuf 27 or later"};
#endif

    const std::string text = text_for_parser(*tokens.value);
    if (text.size() > INT_MAX) return {.problem = "it is too long"};
    pb::io::ArrayInputStream stream{text.data(), static_cast<int>(text.size())};
    first_text_error error;
    pb::io::Tokenizer tokenizer{&stream, &error};
    pb::compiler::Parser parser;
    parser.RecordErrorsTo(&error);
    pb::FileDescriptorProto file;
    if (!parser.Parse(&tokenizer, &file)) return {.problem = error.words()};
    return {.value = std::move(file)};
}

}  // namespace kurier::detail::protobuf
