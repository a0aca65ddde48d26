#pragma once

// All of kurier that depends on no policy and links no library. Define KURIER_SEPARATE_COMPILATION for the whole
// program, and include this in one of its files.

#ifndef KURIER_SEPARATE_COMPILATION
#error "<kurier/src.hpp> needs KURIER_SEPARATE_COMPILATION, defined for every file of the program"
#endif

#include <kurier/producer.hpp>
