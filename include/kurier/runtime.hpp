#pragma once

#include <kurier/compression/runtime.hpp>
#include <kurier/producer.hpp>
#include <kurier/sasl/scram.hpp>
#include <kurier/tls.hpp>

namespace kurier {

/// Reads codec, partitioner and security from the config. A program that uses it links every codec, and OpenSSL.
struct runtime_policies : default_policies {
    using partitioner = runtime_partitioner;
    using compressor = runtime_compressor;
    using transport = runtime_transport;
    using authenticator = scram_authenticator;
};

}  // namespace kurier
