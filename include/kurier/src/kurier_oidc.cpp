// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles oidc_authenticator.
#include <kurier/src/oidc.hpp>
