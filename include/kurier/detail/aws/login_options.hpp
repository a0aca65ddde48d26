#pragma once

#include <optional>
#include <string>

#include <kurier/detail/aws/regions.hpp>
#include <kurier/detail/aws/sts.hpp>
#include <kurier/detail/config/address.hpp>
#include <kurier/detail/sign_in/options.hpp>
#include <kurier/detail/util/warn.hpp>

namespace kurier::detail::aws {

/// What the producer's settings say about AWS.
struct login_options {
    std::string profile_name{};
    role wanted_role{};
    std::optional<access_keys> role_caller{};
    std::string sts_region{};
    bool fips = false;
    std::string bootstrap_region{};
};

inline std::string region_of_bootstrap(const config& given) {
    for (const std::string& server : given.bootstrap_servers) {
        std::string region = likely_region_of_host(parse_address(server).value_or(address{}).host);
        if (!region.empty()) return region;
    }
    return {};
}

/// Throws `config_error`.
inline login_options read_login_options(const config& given) {
    const sign_in_options options{given.sasl};
    if (!options.text("awsMskRegionProvider").empty()) {
        settings::refuse(
            {"awsMskRegionProvider cannot be honoured: kurier runs no Java classes; set AWS_REGION instead"});
    }
    options.allow_jaas_options(
        "awsProfileName awsRoleArn awsRoleSessionName awsRoleExternalId awsRoleAccessKeyId awsRoleSecretAccessKey "
        "awsRoleSessionToken awsStsRegion awsShouldUseFips awsAddDefaultProviders awsMaxRetries awsMaxBackOffTimeMs "
        "awsDebugCreds",
        "AWS MSK IAM");

    login_options login{.profile_name = options.text("awsProfileName"),
                        .wanted_role = {options.text("awsRoleArn"), options.text("awsRoleSessionName"),
                                        options.text("awsRoleExternalId")},
                        .sts_region = checked_region(options.find("awsStsRegion")),
                        .fips = options.flag("awsShouldUseFips", false),
                        .bootstrap_region = region_of_bootstrap(given)};
    // A role's trust policy may ask for the name that Java's plug-in uses.
    if (login.wanted_role.session_name.empty()) login.wanted_role.session_name = "aws-msk-iam-auth";

    const access_keys caller{options.text("awsRoleAccessKeyId"), options.text("awsRoleSecretAccessKey"),
                             options.text("awsRoleSessionToken")};
    if (!caller.id.empty() || !caller.secret.empty() || !caller.session_token.empty()) {
        check_keys(caller, "in sasl.jaas.config");
        options.required("awsRoleArn", "awsRoleAccessKeyId");
        login.role_caller = caller;
    }

    const bool has_profile = !login.profile_name.empty();
    const bool has_role = !login.wanted_role.arn.empty();
    if (!options.flag("awsAddDefaultProviders", true) && !has_profile && !has_role) {
        settings::refuse({"awsAddDefaultProviders is false, which needs awsProfileName or awsRoleArn"});
    }
    if (has_profile && has_role) warn(given.log, "awsRoleArn is unused: as in Java, awsProfileName comes first");
    return login;
}

}  // namespace kurier::detail::aws
