#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/assign_topic.hpp>
#include <kurier/detail/config/environment.hpp>
#include <kurier/detail/config/for_topic.hpp>
#include <kurier/detail/config/inspect.hpp>
#include <kurier/detail/config/load.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE config config::from_file(const std::string& path, std::string_view prefix) {
    return detail::settings::loader::load(detail::settings::read_file(path), path, prefix);
}

KURIER_INLINE config config::from_file(const std::string& path) { return from_file(path, ""); }

KURIER_INLINE config config::from_environment(std::string_view prefix) {
    config made;
    made.read_environment(prefix);
    return made;
}

KURIER_INLINE void config::read_environment(std::string_view prefix) {
    *this = detail::settings::read_variables(*this, detail::settings::process_environment(), prefix);
}

KURIER_INLINE void config::set(std::string_view name, std::string_view value) {
    detail::settings::set(*this, name, value);
}

KURIER_INLINE void config::set_for_topic(std::string_view topic, std::string_view name, std::string_view value) {
    detail::settings::set_for_topic(*this, topic, name, value);
}

KURIER_INLINE config config::for_topic(std::string_view topic) const {
    return detail::settings::for_topic(*this, topic);
}

KURIER_INLINE void config::validate() const { detail::settings::validate(*this); }

KURIER_INLINE std::vector<config_note> config::notes() const { return detail::settings::notes(*this); }

KURIER_INLINE std::string to_string(const config& settings) { return detail::settings::print(settings); }

}  // namespace kurier::KURIER_MODE
