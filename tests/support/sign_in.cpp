// Every way to sign in, as one unit: they share most of what takes time to compile.
#include <kurier/src/aws.hpp>
#include <kurier/src/azure.hpp>
#include <kurier/src/google.hpp>
#include <kurier/src/kerberos.hpp>
#include <kurier/src/oidc.hpp>
