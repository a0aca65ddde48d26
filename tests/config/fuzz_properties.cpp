// Any bytes as a settings file: they load, or are refused with a config_error.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <kurier/config.hpp>

namespace {

void require(bool condition) {
    if (!condition) std::abort();
}

/// Whatever was loaded prints as text that `set` takes back unchanged.
void check_round_trip(const kurier::config& loaded) {
    namespace settings = kurier::detail::settings;
    kurier::config copy;
    settings::for_each_setting(loaded, [&](std::string_view name, const auto& field, const auto& format) {
        require(format.allows(field));
        const std::string text = format.print(field);
        require(settings::store(copy, {name, text}, {name, text}) == text);
    });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string bytes(data, data + size);
    kurier::config loaded;
    try {
        loaded = kurier::detail::settings::loader<kurier::config>::load(bytes, "file");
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
