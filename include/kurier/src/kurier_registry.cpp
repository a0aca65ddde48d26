// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles the serializers for a schema registry.
#include <kurier/src/registry.hpp>
