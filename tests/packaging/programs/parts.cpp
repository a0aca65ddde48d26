// Calls into the library behind each opt-in part.
#include <google/protobuf/timestamp.pb.h>

#include <array>
#include <cstddef>
#include <cstdio>
#include <vector>

#include <kurier/compression/gzip.hpp>
#include <kurier/compression/libdeflate.hpp>
#include <kurier/compression/lz4.hpp>
#include <kurier/compression/snappy.hpp>
#include <kurier/compression/zstd.hpp>
#include <kurier/registry/avro.hpp>
#include <kurier/registry/json.hpp>
#include <kurier/registry/protobuf.hpp>
#include <kurier/sasl/aws.hpp>
#include <kurier/sasl/azure.hpp>
#include <kurier/sasl/google.hpp>
#include <kurier/sasl/kerberos.hpp>
#include <kurier/sasl/oidc.hpp>
#include <kurier/sasl/scram.hpp>

namespace {

bool shrinks_zeros(auto codec) {
    const std::array<std::byte, 1000> zeros{};
    std::vector<std::byte> out(codec.bound(zeros.size()));
    const std::size_t size = codec.compress(zeros, out);
    return size > 0 && size < zeros.size();
}

// With no SASL there is no mechanism, and so no service is asked. All that one would call is linked even so.
template <class... Authenticators>
bool all_link() {
    return (!Authenticators::mechanism({}) && ...);
}

// Only a producer can configure one. Its address is enough to have all that it calls linked.
template <class Serializer>
bool links(Serializer /*made*/) {
    const volatile auto configure = &Serializer::configure;
    return configure != nullptr;
}

}  // namespace

int main() {
    const kurier::config config{.security_protocol = kurier::security_protocol::sasl_plaintext,
                                .sasl = {.mechanism = "SCRAM-SHA-256", .username = "user", .password = "password"}};
    if (shrinks_zeros(kurier::gzip_compressor{}) && shrinks_zeros(kurier::libdeflate_compressor{}) &&
        shrinks_zeros(kurier::lz4_compressor{}) && shrinks_zeros(kurier::snappy_compressor{}) &&
        shrinks_zeros(kurier::zstd_compressor{}) && kurier::scram_authenticator::mechanism(config) &&
        all_link<kurier::oidc_authenticator, kurier::aws_authenticator, kurier::google_authenticator,
                 kurier::azure_authenticator, kurier::kerberos_authenticator>() &&
        links(kurier::avro_serializer{R"("string")"}) && links(kurier::json_schema_serializer{"{}"}) &&
        links(kurier::protobuf_serializer<google::protobuf::Timestamp>{})) {
        std::puts("kurier");
    }
}
