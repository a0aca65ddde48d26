#pragma once

// Headers declare, and `.ipp` files define. By default a public header includes the `.ipp` files that it needs, and
// their functions are inline. With KURIER_SEPARATE_COMPILATION only <kurier/src.hpp> and its like include them.
//
// A public class that has functions in an `.ipp` file lives in the namespace of the mode. So files that pass one to
// each other do not link unless they agree on the mode.

#include <kurier/detail/util/prerequisites.hpp>

#ifdef KURIER_SEPARATE_COMPILATION
#define KURIER_MODE inline separate_compilation
#define KURIER_INLINE
#else
#define KURIER_MODE inline header_only
#define KURIER_INLINE inline
#endif
