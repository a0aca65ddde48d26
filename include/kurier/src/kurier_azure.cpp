// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles azure_authenticator.
#include <kurier/src/azure.hpp>
