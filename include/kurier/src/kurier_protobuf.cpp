// The one file in which a program with KURIER_SEPARATE_COMPILATION compiles what protobuf_serializer needs of its own.
#include <kurier/src/protobuf.hpp>
