#pragma once

// Included before anything of Boost, so that the first error says what is wrong.

#if __cplusplus < 202002L
#error "kurier needs C++20: compile with -std=c++20 or later"
#endif

#include <boost/version.hpp>

#if BOOST_VERSION < 108100
#error "kurier needs Boost 1.81 or later (the headers are enough)"
#endif
