// Feeds one input to the three formats as schemas. A zero byte ends the local one, and another the registered one. The
// rest is a reference of both.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <kurier/impl/avro_schema.ipp>
#include <kurier/impl/json_schema.ipp>
#include <kurier/impl/protobuf_schema.ipp>

namespace {

using namespace kurier::detail;

void expect(bool holds) {
    if (!holds) std::abort();
}

template <class Call>
bool succeeds(Call call) {
    try {
        call();
        return true;
    } catch (const schema_misfit& misfit) {
        const std::string_view words = misfit.what();
        expect(!words.empty() && words.size() < 600);
        expect(std::all_of(words.begin(), words.end(), [](char each) { return each >= ' ' && each <= '~'; }));
        return false;
    }
}

void try_schema(const local_schema& described, const schema_tree& local, const schema_tree& registered) {
    place_in_schema fitted;
    place_in_schema located;
    const bool fits = succeeds([&] { fitted = described.fit(local, registered); });
    const bool is_there = succeeds([&] { located = described.locate(registered.text); });
    expect(!fits || (is_there && fitted.indexes == located.indexes));
}

void try_json_formats(const schema_tree& local, const schema_tree& registered) {
    try {
        try_schema(describe_avro_schema(local.text, {}, true)({}), local, registered);
        try_schema(describe_json_schema(local.text, {})({}), local, registered);
    } catch (const kurier::config_error& error) {
        expect(std::string_view{error.what()}.starts_with("the Avro schema "));
    }
}

local_schema describe_message() {
    auto file = protobuf::read_file(R"(syntax = "proto3"; message M {
        int32 a = 1; map<string, M> b = 2; oneof o { E c = 3; N d = 4; } enum E { A = 0; } message N {} })");
    file.value->set_name("local.proto");
    google::protobuf::DescriptorPool pool;
    return describe_protobuf_schema(*pool.BuildFile(*file.value)->message_type(0))({});
}

std::string in_base64(std::string_view bytes) {
    std::string text(protobuf::base64::encoded_size(bytes.size()), '\0');
    protobuf::base64::encode(text.data(), bytes.data(), bytes.size());
    return text;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view input{reinterpret_cast<const char*>(data), size};
    std::array<std::string, 3> parts;
    std::size_t last = 0;
    for (const char each : input) {
        if (each == '\0' && last < 2) {
            ++last;
        } else {
            parts.at(last) += each;
        }
    }
    schema_tree local{parts[0]};
    schema_tree registered{parts.at(std::min<std::size_t>(last, 1))};
    if (last == 2) local.references = registered.references = {{"r", parts[2]}};
    try_json_formats(local, registered);

    static const local_schema message = describe_message();
    static const std::string descriptor = protobuf::decode_file(message.text)->SerializeAsString();
    try_schema(message, {}, registered);
    try_schema(message, {}, {"syntax = \"proto3\"; message M {" + registered.text + "}", registered.references});
    try_schema(message, {}, {in_base64(input)});
    try_schema(message, {}, {in_base64(descriptor + std::string{input})});
    return 0;
}
