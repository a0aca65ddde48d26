#pragma once

#include <openssl/crypto.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/sasl/scram_keys.hpp>
#include <kurier/detail/sasl/scram_messages.hpp>
#include <kurier/sasl.hpp>
#include <kurier/security_config.hpp>

namespace kurier::detail {

/// RFC 5802 without channel binding, which Kafka lacks.
class scram_exchange final : public sasl_exchange {
public:
    /// Fewer would let a false broker guess the password cheaply. More would stall the event loop; Kafka itself
    /// allows 16,384.
    static constexpr int fewest_iterations = 4'096;
    static constexpr int most_iterations = 65'536;

    scram_exchange(scram_keys& keys, std::string_view username, bool delegation_token, std::string nonce)
        : keys_(&keys),
          nonce_(std::move(nonce)),
          greeting_("n=" + scram_escape(username) + ",r=" + nonce_ + (delegation_token ? ",tokenauth=true" : "")) {}

    sasl_step step(std::string_view answer, instant /*now*/) override {
        if (stage_ == stage::fresh) {
            stage_ = stage::greeted;
            return sasl_step::send("n,," + greeting_);
        }
        if (const auto error = take_scram_attribute(answer, 'e')) {
            return sasl_step::fail(broker_errc::sasl_authentication_failed,
                                   "SCRAM: " + std::string{error->substr(0, 100)});
        }
        return stage_ == stage::greeted ? prove(answer) : verify(answer);
    }

private:
    enum class stage : std::uint8_t { fresh, greeted, proved };

    static sasl_step distrust(const std::string& why) {
        return sasl_step::fail(errc::sasl_server_unverified, "SCRAM: the broker's " + why);
    }

    sasl_step prove(std::string_view answer) {
        const auto challenge = parse_scram_challenge(answer);
        if (!challenge) return distrust("first message is malformed");
        if (challenge->nonce.size() <= nonce_.size() || !challenge->nonce.starts_with(nonce_)) {
            return distrust("nonce does not extend the client's");
        }
        if (challenge->iterations < fewest_iterations || challenge->iterations > most_iterations) {
            return distrust("iteration count " + std::to_string(challenge->iterations) + " is not within " +
                            std::to_string(fewest_iterations) + " to " + std::to_string(most_iterations));
        }
        const std::string reply = "c=biws,r=" + challenge->nonce;  // "biws" is the header "n,," in base64.
        auto [proof, signature] =
            keys_->sign(greeting_ + ',' + std::string{answer} + ',' + reply, challenge->salt, challenge->iterations);
        expected_signature_ = std::move(signature);
        stage_ = stage::proved;
        return sasl_step::send(reply + ",p=" + to_base64(proof));
    }

    sasl_step verify(std::string_view answer) const {
        const auto signature = parse_scram_signature(answer);
        if (!signature) return distrust("last message is malformed");
        const bool genuine = signature->size() == expected_signature_.size() &&
                             CRYPTO_memcmp(signature->data(), expected_signature_.data(), signature->size()) == 0;
        return genuine ? sasl_step::done() : distrust("signature is wrong, so it does not know the password");
    }

    scram_keys* keys_;
    std::string nonce_;
    std::string greeting_;
    std::string expected_signature_;
    stage stage_ = stage::fresh;
};

class scram_mechanism final : public sasl_mechanism {
public:
    scram_mechanism(const EVP_MD* hash, const sasl_config& sasl)
        : name_(sasl.mechanism),
          username_(sasl.username),
          delegation_token_(sasl.delegation_token),
          keys_(hash, sasl.password) {}

    std::string_view name() const override { return name_; }

    std::unique_ptr<sasl_exchange> start(const sasl_peer& /*peer*/) override {
        return std::make_unique<scram_exchange>(keys_, username_, delegation_token_, random_scram_nonce());
    }

private:
    std::string name_;
    std::string username_;
    bool delegation_token_;
    scram_keys keys_;
};

}  // namespace kurier::detail
