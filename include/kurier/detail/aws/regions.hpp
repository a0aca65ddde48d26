#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/config/setting.hpp>
#include <kurier/detail/config/text.hpp>

namespace kurier::detail::aws {

inline constexpr std::string_view global_region = "aws-global";

/// Two or more words and a number, with hyphens between. A region becomes part of a host's name, and a looser rule
/// would let "s3" or "s3-eu-west-1" name somebody's bucket.
inline bool is_region(std::string_view name) {
    const std::size_t last = name.rfind('-');
    if (last == settings::nowhere || name.size() > 63) return false;
    const std::string_view words = name.substr(0, last);
    const std::string_view number = name.substr(last + 1);
    return words.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == settings::nowhere &&
           settings::split(words, "-").size() >= 2 && !number.empty() &&
           std::all_of(number.begin(), number.end(), settings::is_digit);
}

/// The setting's value, which is a region, `global_region` or empty.
inline std::string checked_region(const settings::setting& given) {
    if (given.value.empty() || given.value == global_region || is_region(given.value)) return std::string{given.value};
    settings::refuse({bad_value(given, "a region, such as eu-west-1")});
}

/// The region that stands before AWS's own domain in a broker's name, or nothing.
inline std::string region_of_host(std::string_view host) {
    const std::string name = settings::lower_case(host);
    const std::vector<std::string_view> labels = settings::split(name, ".");
    const auto domain = std::find(labels.rbegin(), labels.rend(), "amazonaws");
    if (domain == labels.rend() || domain + 1 == labels.rend() || !is_region(domain[1])) return {};
    return std::string{domain[1]};
}

/// The same for any name. In a company's own, such as "b-1.us-east-1.example.com", it is a guess.
inline std::string likely_region_of_host(std::string_view host) {
    if (std::string sure = region_of_host(host); !sure.empty()) return sure;
    const std::string name = settings::lower_case(host);
    for (const std::string_view label : settings::split(name, ".")) {
        if (!is_region(label)) continue;
        const std::string_view words = label.substr(0, label.rfind('-'));
        const auto is_area = [words](std::string_view area) { return words.substr(0, words.rfind('-')) == area; };
        const auto is_ending = [words](std::string_view point) { return words.ends_with(point); };
        if (settings::any_word("af ap ca cn eu il me mx sa us us-gov", is_area) &&
            settings::any_word("east west north south central", is_ending))
            return std::string{label};
    }
    return {};
}

/// The domain of the region's partition.
inline std::string_view domain_of(std::string_view region) noexcept {
    constexpr std::pair<std::string_view, std::string_view> partitions[] = {
        {"cn-", "amazonaws.com.cn"},   {"eusc-", "amazonaws.eu"},      {"us-iso-", "c2s.ic.gov"},
        {"us-isob-", "sc2s.sgov.gov"}, {"eu-isoe-", "cloud.adc-e.uk"}, {"us-isof-", "csp.hci.ic.gov"}};
    for (const auto& [prefix, domain] : partitions) {
        if (region.starts_with(prefix)) return domain;
    }
    return "amazonaws.com";
}

}  // namespace kurier::detail::aws
