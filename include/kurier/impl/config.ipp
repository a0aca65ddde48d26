#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <kurier/config_fields.hpp>
#include <kurier/detail/config/assign.hpp>
#include <kurier/detail/config/for_topic.hpp>
#include <kurier/detail/config/inspect.hpp>
#include <kurier/detail/config/load.hpp>

namespace kurier::KURIER_MODE {

KURIER_INLINE config config::from_file(const std::string& path) {
    return detail::settings::loader::load(detail::settings::read_file(path), path);
}

KURIER_INLINE void config::set(std::string_view name, std::string_view value) {
    detail::settings::set(*this, name, value);
}

KURIER_INLINE config config::for_topic(std::string_view topic) const { return detail::settings::for_topic(*this, topic); }

KURIER_INLINE void config::validate() const { detail::settings::validate(*this); }

KURIER_INLINE std::vector<config_note> config::notes() const { return detail::settings::notes(*this); }

KURIER_INLINE std::string to_string(const config& settings) { return detail::settings::print(settings); }

}  // namespace kurier::KURIER_MODE
