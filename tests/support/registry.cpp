// The serializers for a schema registry, as one unit: they share most of what takes time to compile.
#include <kurier/registry/avro.hpp>
#include <kurier/registry/json.hpp>
#include <kurier/registry/protobuf.hpp>
#include <kurier/src/protobuf.hpp>
#include <kurier/src/registry.hpp>
