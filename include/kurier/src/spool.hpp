#pragma once

// For a program that uses <kurier/spool.hpp>. Include this in one of its files, as well as <kurier/src.hpp>.

#ifndef KURIER_SEPARATE_COMPILATION
#error "<kurier/src/spool.hpp> needs KURIER_SEPARATE_COMPILATION, defined for every file of the program"
#endif

#include <kurier/detail/spool/any_spool.ipp>
