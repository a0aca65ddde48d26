// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles aws_authenticator.
#include <kurier/src/aws.hpp>
