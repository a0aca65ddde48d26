// Any bytes as a settings file, with a prefix or without, or as variables: they load, or are refused with a
// config_error.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <kurier/config.hpp>
#include <kurier/detail/config/environment.hpp>
#include <kurier/detail/config/inspect.hpp>
#include <kurier/detail/config/load.hpp>

namespace {

namespace settings = kurier::detail::settings;

void require(bool condition) {
    if (!condition) std::abort();
}

/// Whatever was loaded prints as text that `set` takes back unchanged.
void check_round_trip(const kurier::config& loaded) {
    kurier::config copy;
    for (const settings::field& each : settings::fields_of(loaded)) {
        require(each.allowed());
        const std::string text = each.text();
        require(settings::store(settings::fields_of(copy), {each.name(), text}, {each.name(), text}) == text);
    }
    for (const auto& [topic, own] : loaded.topics) {
        for (const settings::field& each : settings::fields_of(own)) {
            copy.set(settings::topic_prefix(topic).append(each.name()), each.text());
        }
        require(settings::print_topic(loaded, topic, copy.topics.at(topic)) ==
                settings::print_topic(loaded, topic, own));
    }
}

void check_valid(const kurier::config& loaded) {
    require(loaded.delivery_timeout > loaded.linger && !to_string(loaded).empty());
    for (const auto& entry : loaded.topics) loaded.for_topic(entry.first).validate();
}

/// An error must begin with `place`.
void check(const auto& load, std::string_view place) {
    kurier::config loaded;
    try {
        loaded = load();
    } catch (const kurier::config_error& error) {
        require(std::string_view{error.what()}.starts_with(place));
        return;
    }
    check_round_trip(loaded);
    for (const kurier::config_note& note : loaded.notes()) require(!note.text.empty());
    try {
        loaded.validate();
    } catch (const kurier::config_error&) {
        return;
    }
    check_valid(loaded);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string bytes(data, data + size);
    // One way for each input, since names that are unknown take long to judge.
    if (bytes.starts_with("KAFKA_")) {
        check([&] { return settings::read_variables({}, settings::split(bytes, "\n"), "KAFKA_"); }, "");
    } else {
        const std::string_view prefix = bytes.find("kafka.producer.") == std::string::npos ? "" : "kafka.producer.";
        check([&] { return settings::loader::load(bytes, "file", prefix); }, "file");
    }
    return 0;
}
