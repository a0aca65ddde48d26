#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/sasl/token_source.hpp>
#include <kurier/sasl.hpp>

namespace kurier::detail {

inline constexpr char bearer_separator = '\x01';

/// The client's first message.
inline std::string bearer_message(const oauth_token& token) {
    std::string message = std::string{"n,,"} + bearer_separator + "auth=Bearer " + token.value + bearer_separator;
    for (const auto& [key, value] : token.extensions) message.append(key + '=').append(value) += bearer_separator;
    return message + bearer_separator;
}

/// RFC 7628.
class oauthbearer_mechanism final : public sasl_mechanism {
public:
    explicit oauthbearer_mechanism(token_source tokens) : tokens_(std::move(tokens)) {}

    std::string_view name() const override { return "OAUTHBEARER"; }

    std::unique_ptr<sasl_exchange> start(const sasl_peer& /*peer*/) override {
        return std::make_unique<exchange>(tokens_);
    }

    time_point poll(instant now, const std::function<void()>& wake) override { return tokens_.poll(now, wake); }

private:
    class exchange final : public sasl_exchange {
    public:
        explicit exchange(token_source& tokens) : tokens_(&tokens) {}

        sasl_step step(std::string_view answer, instant now) override {
            switch (stage_) {
                case stage::fresh: return offer(now);
                case stage::offered: return hear_verdict(answer, now);
                case stage::refused: break;
            }
            return sasl_step::fail(broker_errc::sasl_authentication_failed, "the broker refused the token");
        }

        // Some brokers refuse with an error at once.
        bool on_refused(std::string_view /*reason*/, time_point now) override {
            if (stage_ == stage::offered) tokens_->rejected(now);
            return false;
        }

    private:
        enum class stage : std::uint8_t { fresh, offered, refused };

        sasl_step offer(instant now) {
            const oauth_token* token = tokens_->current(now);
            if (token == nullptr) return tokens_->step_without();
            stage_ = stage::offered;
            return sasl_step::send(bearer_message(*token));
        }

        // Any answer is a refusal. Once that is acknowledged, the broker repeats it as an error.
        sasl_step hear_verdict(std::string_view answer, instant now) {
            if (answer.empty()) {
                tokens_->accepted();
                return sasl_step::done();
            }
            tokens_->rejected(now.steady);
            stage_ = stage::refused;
            return sasl_step::send({bearer_separator});
        }

        token_source* tokens_;
        stage stage_ = stage::fresh;
    };

    token_source tokens_;
};

}  // namespace kurier::detail
