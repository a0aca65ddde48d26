// The serializers for a schema registry, as one unit: they share most of what takes time to compile.
#include <kurier/src/protobuf.hpp>
#include <kurier/src/registry.hpp>
