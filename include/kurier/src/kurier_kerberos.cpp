// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles kerberos_authenticator.
#include <kurier/src/kerberos.hpp>
