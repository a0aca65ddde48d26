// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles google_authenticator.
#include <kurier/src/google.hpp>
