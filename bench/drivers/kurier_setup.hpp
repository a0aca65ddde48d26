#pragma once

// What kurier's drivers share. The build chooses the policies: BENCH_COMPRESSOR with BENCH_CODEC_HEADER, and
// BENCH_TLS.

#include <kurier/policies.hpp>
#ifdef BENCH_CODEC_HEADER
#include BENCH_CODEC_HEADER
#endif
#ifdef BENCH_TLS
#include <kurier/tls.hpp>
#endif

#include "measure.hpp"

namespace bench {

struct policies : kurier::default_policies {
#ifdef BENCH_COMPRESSOR
    using compressor = kurier::BENCH_COMPRESSOR;
#endif
#ifdef BENCH_TLS
    using transport = kurier::tls_transport;
#endif
};

inline kurier::config config_for(const arguments& args) {
    kurier::config config;
    config.set("bootstrap.servers", args.text("bootstrap"));
    config.set("linger.ms", args.text("linger_ms"));
    config.set("batch.size", args.text("batch"));
    config.set("buffer.memory", "33554432");
    config.set("compression.type", args.text("codec"));
    if (!args.text("ca").empty()) {
        config.set("security.protocol", "SSL");
        config.tls.ca_location = args.text("ca");
    }
    return config;
}

inline kurier::record record_at(const record_source& source, std::size_t i) {
    kurier::record made{.topic = source.topic(i), .value = source.value(i)};
    if (source.keyed()) made.key = source.key(i);
    return made;
}

inline constexpr auto count_success = [](kurier::error_code error, const kurier::delivery& /*where*/) {
    if (!error) acknowledge();
};

[[noreturn]] inline void fail(const kurier::error_code& error) { throw std::runtime_error{error.message()}; }

inline void require_success(const kurier::error_code& error) {
    if (error) fail(error);
}

}  // namespace bench
