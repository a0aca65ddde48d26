#pragma once

// Link with what <kurier/runtime.hpp> needs, libcurl and MIT Kerberos: -lcurl -lgssapi_krb5.

#include <kurier/runtime.hpp>
#include <kurier/sasl/aws.hpp>
#include <kurier/sasl/azure.hpp>
#include <kurier/sasl/chain.hpp>
#include <kurier/sasl/google.hpp>
#include <kurier/sasl/kerberos.hpp>
#include <kurier/sasl/oidc.hpp>

namespace kurier {

/// `runtime_policies`, with every way to sign in. The config chooses.
struct full_policies : runtime_policies {
    using authenticator = authenticator_chain<scram_authenticator, oidc_authenticator, aws_authenticator,
                                              google_authenticator, azure_authenticator, kerberos_authenticator>;
};

}  // namespace kurier
