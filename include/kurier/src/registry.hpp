#pragma once

// For a program that uses any header in <kurier/registry/>. Include this in one of its files, as well as
// <kurier/src.hpp>.

#ifndef KURIER_SEPARATE_COMPILATION
#error "<kurier/src/registry.hpp> needs KURIER_SEPARATE_COMPILATION, defined for every file of the program"
#endif

#include <kurier/impl/avro_schema.ipp>
#include <kurier/impl/json_schema.ipp>
#include <kurier/impl/registry.ipp>
