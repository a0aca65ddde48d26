// Feeds one input to each parser of SASL messages and of PEM.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <kurier/detail/sasl/scram_mechanism.hpp>
#include <kurier/detail/tls/tls_store.hpp>

namespace {

using namespace kurier::detail;
using kind = kurier::sasl_step::kind;

void require(bool holds) {
    if (!holds) std::abort();
}

void try_base64(std::string_view input) {
    require(from_base64(to_base64(input)) == input);
    if (const auto bytes = from_base64(input)) require(bytes->size() <= input.size() / 4 * 3);
}

// Salting is slow, so the exchange gets only challenges that it refuses, and one whose salt it has cached.
void try_scram(std::string_view input) {
    static scram_keys keys{EVP_sha256(), "password"};
    const auto challenge = parse_scram_challenge(input);
    if (challenge) require(!challenge->salt.empty() && challenge->nonce.find(',') == std::string::npos);

    scram_exchange exchange{keys, input, false, "N"};
    const std::string greeting = exchange.step("", {}).text;
    require(std::count(greeting.begin(), greeting.end(), ',') == 3);
    if (!challenge || !challenge->nonce.starts_with('N') || challenge->nonce.size() == 1 ||
        challenge->iterations < 4'096 || challenge->iterations > 65'536) {
        require(scram_exchange{exchange}.step(input, {}).next == kind::failed);
    }
    require(exchange.step("r=Nn,s=c2FsdA==,i=4096", {}).next == kind::send);
    require(exchange.step(input, {}).next == kind::failed);
}

void try_pem(std::string_view input) {
    const auto blocks = split_pem(input);
    if (!blocks || blocks->empty()) return;
    for (const pem_block& block : *blocks) require(block.text.starts_with("-----BEGIN " + block.label + "-----"));
    try {
        const tls_store store =
            read_store({"setting", "path", std::string{input}}, {}, {}, tls_wanted::certificates_and_key);
        require(store.certificates.size() <= blocks->size());
    } catch (const kurier::config_error& error) {
        require(std::string_view{error.what()}.starts_with("setting (path) "));
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view input{reinterpret_cast<const char*>(data), size};
    try_base64(input);
    try_scram(input);
    try_pem(input);
    return 0;
}
