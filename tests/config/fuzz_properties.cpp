// Any bytes as a settings file: they load, or are refused with a config_error.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <kurier/config.hpp>
#include <kurier/detail/config/load.hpp>

namespace {

void require(bool condition) {
    if (!condition) std::abort();
}

/// Whatever was loaded prints as text that `set` takes back unchanged.
void check_round_trip(const kurier::config& loaded) {
    namespace settings = kurier::detail::settings;
    kurier::config copy;
    for (const settings::field& each : settings::fields_of(loaded)) {
        require(each.allowed());
        const std::string text = each.text();
        require(settings::store(copy, {each.name(), text}, {each.name(), text}) == text);
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string bytes(data, data + size);
    kurier::config loaded;
    try {
        loaded = kurier::detail::settings::loader::load(bytes, "file");
    } catch (const kurier::config_error& error) {
        require(std::string_view{error.what()}.starts_with("file"));
        return 0;
    }
    check_round_trip(loaded);
    for (const kurier::config_note& note : loaded.notes()) require(!note.text.empty());
    try {
        loaded.validate();
    } catch (const kurier::config_error&) {
        return 0;
    }
    require(loaded.delivery_timeout > loaded.linger && !to_string(loaded).empty());
    return 0;
}
