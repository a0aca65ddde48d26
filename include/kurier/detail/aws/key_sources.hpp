#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/aws/host_keys.hpp>
#include <kurier/detail/aws/login_options.hpp>
#include <kurier/detail/aws/profile_file.hpp>
#include <kurier/detail/aws/sts.hpp>
#include <kurier/detail/sign_in/environment.hpp>

namespace kurier::detail::aws {

/// By the role's ARN. A broker refuses to authenticate a connection again under another name.
using session_names = std::map<std::string, std::string>;

/// The places in which keys may be, for one fetch. A function gives nothing if its place is not set up at all, and
/// throws if it is, but does not work.
class key_sources {
public:
    key_sources(fetch_io& io, const login_options& login, const environment& variables, session_names& names)
        : io_(&io), login_(&login), variables_(&variables), names_(&names) {}

    std::optional<access_keys> from_environment() const {
        access_keys keys{variable("AWS_ACCESS_KEY_ID"), variable("AWS_SECRET_ACCESS_KEY"),
                         variables_->get("AWS_SESSION_TOKEN", variable("AWS_SECURITY_TOKEN"))};
        if (keys.id.empty() && keys.secret.empty()) return std::nullopt;
        check_keys(keys, "in the environment");
        return keys;
    }

    std::optional<access_keys> from_web_identity() {
        const std::string path = variable("AWS_WEB_IDENTITY_TOKEN_FILE");
        if (path.empty()) return std::nullopt;
        const std::string arn = variable("AWS_ROLE_ARN");
        if (arn.empty()) settings::refuse({"AWS_WEB_IDENTITY_TOKEN_FILE is set, but AWS_ROLE_ARN is not"});
        const std::string token = io_->required_text_of("AWS_WEB_IDENTITY_TOKEN_FILE", path);
        return sts().assume_with_web_identity({arn, session_name(arn, variable("AWS_ROLE_SESSION_NAME"))}, token);
    }

    std::optional<access_keys> from_profile() {
        const std::string name = profile_name();
        if (name == "default" && !profiles().contains(name)) return std::nullopt;
        return keys_of_profile(name, {});
    }

    std::optional<access_keys> from_container() const { return container_keys(*io_, *variables_); }

    std::optional<access_keys> from_instance() const {
        if (instance_metadata::is_disabled(*variables_)) return std::nullopt;
        return instance_metadata{*io_, *variables_}.keys();
    }

    std::string profile_name() const {
        if (!login_->profile_name.empty()) return login_->profile_name;
        return variables_->get("AWS_PROFILE", variables_->get("AWS_DEFAULT_PROFILE", "default"));
    }

    bool profile_has_role() { return chosen_profile().has("role_arn"); }

    /// What the environment or the profile says, or nothing.
    std::string region() {
        for (const std::string_view name : {"AWS_REGION", "AWS_DEFAULT_REGION"}) {
            if (const std::string value = variable(name); !value.empty()) return checked_region({name, value});
        }
        std::string value;
        try {
            value = chosen_profile().get("region");
        } catch (const config_error&) {
            return {};  // Keys from elsewhere may need nothing of these files.
        }
        return checked_region({"the profile's region", value});
    }

    sts_client sts() {
        std::string where = login_->sts_region.empty() ? region() : login_->sts_region;
        if (where.empty()) where = login_->bootstrap_region;
        const bool fips = login_->fips || settings::same_ignoring_case(variable("AWS_USE_FIPS_ENDPOINT"), "true");

        const std::string_view name =
            variable("AWS_ENDPOINT_URL_STS").empty() ? "AWS_ENDPOINT_URL" : "AWS_ENDPOINT_URL_STS";
        const std::optional<url> own = endpoint_in(*variables_, name);
        if (own && !own->query.empty()) settings::refuse({name, " must have no query"});
        return {*io_, where, fips, variable(name)};
    }

private:
    using trail = std::vector<std::string>;  ///< The profiles whose `source_profile` has led here.

    static constexpr std::size_t longest_trail = 8;

    static std::string shown_profile(const std::string& name) {
        return "the profile " + settings::quote(printable(name));
    }

    std::string variable(std::string_view name) const { return variables_->get(name); }

    std::string session_name(const std::string& arn, const std::string& given) const {
        return names_->try_emplace(arn, given.empty() ? "kurier" : given).first->second;
    }

    std::string at_home(const std::string& path) const {
        return path.starts_with("~/") ? variables_->get("HOME", "~") + path.substr(1) : path;
    }

    std::string config_path() const { return at_home(variables_->get("AWS_CONFIG_FILE", "~/.aws/config")); }

    std::string credentials_path() const {
        return at_home(variables_->get("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"));
    }

    void read_file(const std::string& title, const std::string& path, file_kind kind, profile_map& all) const {
        const std::string bytes = io_->has_file(path) ? io_->bytes_of(title, path).value_or("") : "";
        const std::string label = settings::join({title, " (", printable(path), ") cannot be read: "});
        try {
            profile_file::read(bytes, kind, label, all);
        } catch (const config_error& error) {
            settings::refuse({label, error.what()});
        }
    }

    const profile_map& profiles() {
        if (profiles_) return *profiles_;
        profile_map all;
        read_file("AWS's config file", config_path(), file_kind::config, all);
        read_file("AWS's credentials file", credentials_path(), file_kind::credentials, all);
        return profiles_.emplace(std::move(all));
    }

    static const profile& readable(const profile& given) {
        if (!given.flaw.empty()) settings::refuse({given.flaw});
        return given;
    }

    profile chosen_profile() {
        const auto found = profiles().find(profile_name());
        return found != profiles().end() ? readable(found->second) : profile{};
    }

    std::optional<access_keys> keys_of_profile(const std::string& name, const trail& before) {
        const auto found = profiles().find(name);
        if (found == profiles().end()) {
            settings::refuse({shown_profile(name), " is neither in ", printable(credentials_path()),
                              " as [name], nor in ", printable(config_path()), " as [profile name]"});
        }
        // As a source, a profile gives its own keys before its role's. That is how it can be its own source.
        const profile& given = readable(found->second);
        if (given.has("role_arn") && (before.empty() || !given.has_keys())) return keys_of_role(name, given, before);

        for (const char* other :
             {"credential_process", "sso_session", "sso_start_url", "sso_account_id", "login_session"}) {
            if (!given.has(other)) continue;
            settings::refuse({shown_profile(name), " has ", other,
                              ", but kurier runs no programs and has no single sign-on: put the keys in the "
                              "environment, as \"aws configure export-credentials --format env\" prints them"});
        }
        if (given.has("web_identity_token_file") && !given.has("role_arn")) {
            settings::refuse({shown_profile(name), " has web_identity_token_file, but no role_arn"});
        }
        if (!given.has_keys()) return std::nullopt;
        access_keys keys{given.get("aws_access_key_id"), given.get("aws_secret_access_key"),
                         given.get(given.has("aws_session_token") ? "aws_session_token" : "aws_security_token")};
        check_keys(keys, "in " + shown_profile(name));
        return keys;
    }

    access_keys keys_of_role(const std::string& name, const profile& given, trail before) {
        if (std::find(before.begin(), before.end(), name) != before.end()) {
            settings::refuse({"source_profile leads in a loop, back to ", shown_profile(name)});
        }
        if (before.size() == longest_trail) settings::refuse({"source_profile leads through more than 8 roles"});
        if (given.has("mfa_serial"))
            settings::refuse({shown_profile(name), " has mfa_serial, but kurier asks for no code"});
        const auto is_set = [&](std::string_view source) { return given.has(source); };
        if (std::ranges::count_if(settings::split("source_profile credential_source web_identity_token_file"),
                                  is_set) != 1) {
            settings::refuse({shown_profile(name), " has role_arn, which needs exactly one of source_profile, ",
                              "credential_source and web_identity_token_file"});
        }

        const std::string arn = given.get("role_arn");
        const role wanted{arn, session_name(arn, given.get("role_session_name")), given.get("external_id"),
                          given.get("duration_seconds")};
        if (const std::string path = given.get("web_identity_token_file"); !path.empty()) {
            return sts().assume_with_web_identity(wanted,
                                                  io_->required_text_of("web_identity_token_file", at_home(path)));
        }
        before.push_back(name);
        const char* source = given.has("source_profile") ? "source_profile" : "credential_source";
        const std::optional<access_keys> caller = given.has("source_profile")
                                                      ? keys_of_profile(given.get(source), before)
                                                      : keys_of_credential_source(given.get(source));
        if (!caller) settings::refuse({"the ", source, " of ", shown_profile(name), " has no keys"});
        return sts().assume(wanted, *caller);
    }

    std::optional<access_keys> keys_of_credential_source(const std::string& source) const {
        if (settings::same_ignoring_case(source, "Environment")) return from_environment();
        if (settings::same_ignoring_case(source, "EcsContainer")) return from_container();
        if (settings::same_ignoring_case(source, "Ec2InstanceMetadata")) return from_instance();
        settings::refuse(
            {settings::bad_value({"credential_source", source}, "Environment, EcsContainer or Ec2InstanceMetadata")});
    }

    fetch_io* io_;
    const login_options* login_;
    const environment* variables_;
    session_names* names_;
    std::optional<profile_map> profiles_;
};

}  // namespace kurier::detail::aws
