#pragma once

#include <pwd.h>
#include <unistd.h>

#include <memory>
#include <string>
#include <utility>

#include <kurier/detail/aws/key_chain.hpp>
#include <kurier/detail/aws/msk_mechanism.hpp>
#include <kurier/detail/config/sign_in.hpp>
#include <kurier/detail/sign_in/background_fetch.hpp>
#include <kurier/sasl/aws.hpp>

namespace kurier::detail::aws {

/// A service is often started without HOME, and AWS's own tools then ask the system.
inline environment environment_of_process() {
    environment variables = environment::of_process("AWS_ HOME=");
    if (!variables.get("HOME").empty()) return variables;
    passwd entry{};
    passwd* found = nullptr;
    std::string room(16'384, '\0');
    getpwuid_r(geteuid(), &entry, room.data(), room.size(), &found);
    if (found != nullptr) variables.variables["HOME"] = found->pw_dir;
    return variables;
}

}  // namespace kurier::detail::aws

namespace kurier::KURIER_MODE {

KURIER_INLINE bool aws_authenticator::handles(const config& settings) {
    return detail::settings::chosen_sign_in(settings) == detail::settings::sign_in::aws;
}

KURIER_INLINE std::unique_ptr<sasl_mechanism> aws_authenticator::mechanism(const config& settings) {
    if (!handles(settings)) return default_authenticator::mechanism(settings);

    namespace aws = detail::aws;
    const aws::login_options login = aws::read_login_options(settings);
    aws::key_chain chain{login, aws::environment_of_process()};
    auto keys = detail::fetched_in_background<aws::key_cache>(std::move(chain), "AWS MSK IAM", settings.log);
    const aws::msk_form form = settings.sasl.mechanism == "AWS_MSK_IAM" ? aws::msk_form::iam : aws::msk_form::bearer;
    return std::make_unique<aws::msk_mechanism>(form, std::move(keys), login.bootstrap_region, settings.log);
}

}  // namespace kurier::KURIER_MODE
