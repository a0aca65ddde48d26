#pragma once

// Link with libcurl and OpenSSL. It needs the headers of nlohmann/json.
// With KURIER_SEPARATE_COMPILATION, one file includes <kurier/src/aws.hpp>.

#include <memory>

#include <kurier/authenticator.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::KURIER_MODE {

/// AWS MSK IAM, as AWS_MSK_IAM and as OAUTHBEARER, and all that `default_authenticator` has.
struct aws_authenticator {
    /// Whether the settings ask for AWS MSK IAM, for `authenticator_chain`.
    static bool handles(const config& settings);

    /// As the `authenticator` concept says. The mechanism borrows nothing from `settings`.
    static std::unique_ptr<sasl_mechanism> mechanism(const config& settings);
};

}  // namespace kurier::KURIER_MODE

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/aws.ipp>
#endif
