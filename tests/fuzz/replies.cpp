// Every reply at every version. An input is an API's key, a version, and what follows the correlation id.

#include <algorithm>
#include <cstdint>

#include "target.hpp"
#include "wire/sample_messages.hpp"

namespace fuzz::replies {
namespace {

using namespace kurier::detail;

template <class Reply>
std::vector<std::byte> encode(const Reply& reply, std::int16_t version) {
    frame_buffer frame;
    write_reply(frame, version, 0, reply);
    std::vector<std::byte> bytes = frame.flatten();
    bytes.erase(bytes.begin(), bytes.begin() + 8);  // The size and the correlation id.
    return bytes;
}

template <class Reply>
void parse(std::int16_t version, input bytes, const Reply& sample) {
    Reply fresh;
    if (!read_reply(bytes, version, fresh)) return;
    const std::vector<std::byte> written = encode(fresh, version);
    require(written.size() <= bytes.size(), "a reply holds no more than its input did");

    // Connections read each reply into the one before, so nothing of that one may show through.
    Reply reused = sample;
    require(read_reply(written, version, reused), "what was written can be read");
    require(encode(reused, version) == written, "a reply survives being written and read");
}

struct parser {
    std::int16_t key;
    std::int16_t version;
    std::vector<std::byte> sample;
    std::function<void(input)> run;
};

const std::vector<parser>& parsers() {
    static const std::vector<parser> all = [] {
        std::vector<parser> made;
        samples::each_reply([&]<class Reply>(const char* /*name*/, const Reply& sample) {
            for (std::int16_t version = Reply::kind.min; version <= Reply::kind.max; ++version) {
                made.push_back({Reply::kind.key, version, encode(sample, version),
                                [=](input bytes) { parse(version, bytes, sample); }});
            }
        });
        return made;
    }();
    return all;
}

void run(input bytes) {
    byte_reader in{bytes};
    const auto key = in.big<std::uint8_t>();
    const auto version = in.big<std::uint8_t>();
    const auto found =
        std::ranges::find_if(parsers(), [&](const parser& each) { return each.key == key && each.version == version; });
    if (found != parsers().end()) found->run(in.rest());
}

seed_list seeds() {
    seed_list all;
    for (const parser& each : parsers()) {
        auto& seed = all.emplace_back(each.sample);
        seed.insert(seed.begin(), {static_cast<std::byte>(each.key), static_cast<std::byte>(each.version)});
    }
    return all;
}

const target registered{"replies", run, seeds};

}  // namespace
}  // namespace fuzz::replies
