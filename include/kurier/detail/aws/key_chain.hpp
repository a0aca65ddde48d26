#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/aws/key_sources.hpp>

namespace kurier::detail::aws {

/// Chooses where a producer's keys come from. Once a place has worked no other is tried, since that would make the
/// producer somebody else.
class key_chain {
public:
    key_chain(login_options login, environment variables)
        : login_(std::move(login)), variables_(std::move(variables)) {}

    access_keys fetch(fetch_io& io) {
        key_sources sources{io, login_, variables_, names_};
        std::string region = region_or_nothing(sources);
        access_keys keys = chosen_keys(sources);
        if (is_region(region)) keys.region = std::move(region);
        return keys;
    }

private:
    enum class place : std::uint8_t { environment, web_identity, profile, container, instance };

    /// After this many fetches without an answer, the machine counts as no EC2 instance.
    static constexpr int instance_tries = 3;

    // Other programs' settings may have a region such as "auto". That matters only if nothing else gives one.
    static std::string region_or_nothing(key_sources& sources) try {
        return sources.region();
    } catch (const config_error&) {
        return {};
    }

    access_keys chosen_keys(key_sources& sources) {
        if (!login_.profile_name.empty()) place_ = place::profile;
        if (!login_.profile_name.empty() || login_.wanted_role.arn.empty()) return usual_keys(sources);
        const access_keys caller = login_.role_caller ? *login_.role_caller : usual_keys(sources);
        return sources.sts().assume(login_.wanted_role, caller);
    }

    access_keys usual_keys(key_sources& sources) {
        if (!place_) return search(sources);
        std::optional<access_keys> keys = keys_at(*place_, sources);
        // The environment is a copy, so only a profile can go away.
        if (!keys)
            settings::refuse({"the profile ", settings::quote(printable(sources.profile_name())), " has no keys"});
        return std::move(*keys);
    }

    access_keys search(key_sources& sources) {
        const std::string none = "no keys were found in the environment, a web identity, the profile " +
                                 settings::quote(printable(sources.profile_name())) + " or a container, and ";
        for (const place each : {place::environment, place::web_identity, place::profile, place::container}) {
            if (std::optional<access_keys> keys = try_place(each, sources)) return std::move(*keys);
        }
        try {
            if (std::optional<access_keys> keys = try_place(place::instance, sources)) return std::move(*keys);
        } catch (const no_instance& error) {
            if (silences_ < instance_tries) ++silences_;
            throw service_error{none + error.what(), silences_ < instance_tries};
        } catch (const service_error& error) {
            throw service_error{none + error.what(), error.temporary()};
        }
        throw service_error{none + "AWS_EC2_METADATA_DISABLED is true"};
    }

    std::optional<access_keys> try_place(place where, key_sources& sources) {
        std::optional<access_keys> keys = keys_at(where, sources);
        if (keys) place_ = where;
        return keys;
    }

    std::optional<access_keys> keys_at(place where, key_sources& sources) {
        switch (where) {
            case place::environment: return sources.from_environment();
            case place::web_identity: return sources.from_web_identity();
            case place::profile: return profile_keys(sources);
            case place::container: return sources.from_container();
            case place::instance: break;
        }
        return sources.from_instance();
    }

    // While the config file is being rewritten, all that is left of a profile may be the keys that assume its role.
    std::optional<access_keys> profile_keys(key_sources& sources) {
        if (profile_had_role_ && !sources.profile_has_role()) {
            settings::refuse(
                {"the profile ", settings::quote(printable(sources.profile_name())), " has lost its role_arn"});
        }
        std::optional<access_keys> keys = sources.from_profile();
        profile_had_role_ = sources.profile_has_role();
        return keys;
    }

    login_options login_;
    environment variables_;
    session_names names_;
    std::optional<place> place_;
    bool profile_had_role_ = false;
    int silences_ = 0;
};

}  // namespace kurier::detail::aws
