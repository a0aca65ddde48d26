// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles TLS and SCRAM. It links OpenSSL.
#include <kurier/src/tls.hpp>
