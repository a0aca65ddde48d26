#pragma once

// `config`, with the parser behind its functions and `to_string`.

#include <kurier/config_fields.hpp>

#ifndef KURIER_SEPARATE_COMPILATION
#include <kurier/impl/config.ipp>
#endif
