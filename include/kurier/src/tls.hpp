#pragma once

// TLS and SCRAM, for a program that uses <kurier/tls.hpp>, <kurier/sasl/scram.hpp> or <kurier/runtime.hpp>. Include
// this in one of its files, as well as <kurier/src.hpp>, and link with OpenSSL's libssl and libcrypto.

#ifndef KURIER_SEPARATE_COMPILATION
#error "<kurier/src/tls.hpp> needs KURIER_SEPARATE_COMPILATION, defined for every file of the program"
#endif

#include <kurier/impl/scram.ipp>
#include <kurier/impl/tls.ipp>
