// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles the spool.
#include <kurier/src/spool.hpp>
