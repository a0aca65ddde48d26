#pragma once

// For a program that uses <kurier/sasl/kerberos.hpp> or <kurier/full.hpp>. Include this in one of its files, as well as
// <kurier/src.hpp>.

#ifndef KURIER_SEPARATE_COMPILATION
#error "<kurier/src/kerberos.hpp> needs KURIER_SEPARATE_COMPILATION, defined for every file of the program"
#endif

#include <kurier/impl/kerberos.ipp>
