// Feeds one input to each parser of SASL messages, of PEM, of JKS and of cipher lists.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <string_view>

#include <kurier/detail/sasl/scram_mechanism.hpp>
#include <kurier/detail/tls/tls_algorithms.hpp>
#include <kurier/detail/tls/tls_store.hpp>

#include "security/keytool_sample.hpp"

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
    if (!blocks || blocks->empty() || input.starts_with(jks_magic)) return;
    for (const pem_block& block : *blocks) require(block.text.starts_with("-----BEGIN " + block.label + "-----"));
    try {
        const tls_store store =
            read_store({"setting", "path", std::string{input}}, {}, {}, tls_wanted::certificates_and_key);
        require(store.certificates.size() <= blocks->size());
    } catch (const kurier::config_error& error) {
        require(std::string_view{error.what()}.starts_with("setting (path) "));
    }
}

// With no password for the store its digest is not checked, and so guards nothing from the fuzzer.
void try_jks(const std::string& bytes) {
    const tls_source source{"setting", "path", bytes};
    try {
        const jks_layout layout = split_jks(source);
        require(layout.digest.size() == jks_digest_bytes &&
                bytes.substr(layout.digested.size()).starts_with(layout.digest));
        const tls_store store = read_jks_store(source, {}, {"password", security::keytool_sample::key_password},
                                               tls_wanted::certificates_and_key);
        require(layout.keys.size() == (store.key ? 1 : 0));
    } catch (const kurier::config_error& error) {
        require(std::string_view{error.what()}.starts_with("setting (path) is a JKS store"));
    }
}

// Chance would never make a certificate or a sealed key. So the input gives a place in a real store, and bytes for it.
void try_altered_jks(std::string_view input) {
    if (input.size() < 2) return;
    std::string bytes = security::keytool_sample::bytes();
    const std::size_t at = load_big<std::uint16_t>(as_bytes(input).data()) % bytes.size();
    try_jks(bytes.replace(at, input.size() - 2, input.substr(2)));
}

void try_cipher_suites(std::string_view input) {
    try {
        const cipher_lists lists = read_cipher_suites(input);
        require(!is_iana_name(lists.v1_2) && (lists.v1_3.empty() || lists.v1_3.starts_with("TLS_")));
    } catch (const kurier::config_error& error) {
        require(std::string_view{error.what()}.starts_with("ssl.cipher.suites has "));
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view input{reinterpret_cast<const char*>(data), size};
    try_base64(input);
    try_scram(input);
    try_pem(input);
    try_cipher_suites(input);
    if (input.starts_with(jks_magic)) try_jks(std::string{input});
    if (input.starts_with("JKS")) try_altered_jks(input.substr(3));
    return 0;
}
