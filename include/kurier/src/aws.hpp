#pragma once

// For a program that uses <kurier/sasl/aws.hpp> or <kurier/full.hpp>. Include this in one of its files, as well as
// <kurier/src.hpp>.

#ifndef KURIER_SEPARATE_COMPILATION
#error "<kurier/src/aws.hpp> needs KURIER_SEPARATE_COMPILATION, defined for every file of the program"
#endif

#include <kurier/impl/aws.ipp>
