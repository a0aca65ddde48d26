#pragma once

// For a program that uses <kurier/registry/protobuf.hpp>. Include this in one of its files, as well as
// <kurier/src.hpp> and <kurier/src/registry.hpp>.

#ifndef KURIER_SEPARATE_COMPILATION
#error "<kurier/src/protobuf.hpp> needs KURIER_SEPARATE_COMPILATION, defined for every file of the program"
#endif

#include <kurier/impl/protobuf_schema.ipp>
