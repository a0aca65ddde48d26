// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles kurier.
#include <kurier/src.hpp>
