#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/kerberos/causes.hpp>
#include <kurier/detail/kerberos/library.hpp>
#include <kurier/sasl.hpp>

namespace kurier::detail::kerberos {

/// The client's side of RFC 4752. A step waits if its context does.
class handshake {
public:
    explicit handshake(std::unique_ptr<security_context> context) noexcept : context_(std::move(context)) {}

    sasl_step step(std::string_view answer) try {
        switch (stage_) {
            case stage::fresh: return initiate({});
            case stage::initiating: return answer.empty() ? unverified("its answer is empty") : initiate(answer);
            case stage::established: return choose_layer(answer);
            case stage::chosen: break;
        }
        return answer.empty() ? sasl_step::done() : unverified("it goes on after the last message");
    } catch (const library_error& error) {
        if (stage_ != stage::fresh) return unverified(printable(error.what()));
        // The ticket was good a moment ago, and if it has just ended, there is another or a better cause next time.
        return fetch_failure{std::string{failure_label} + printable(error.what()),
                             is_temporary(error) || error.code == KRB5KRB_AP_ERR_TKT_EXPIRED}
            .as_step();
    }

private:
    enum class stage : std::uint8_t { fresh, initiating, established, chosen };

    // A message about security layers is a mask of them, and a size in three bytes.
    static constexpr char no_layer = 1;
    static constexpr std::size_t layer_message_bytes = 4;

    static sasl_step unverified(const std::string& why) {
        return sasl_step::fail(errc::sasl_server_unverified, "the broker failed its half of Kerberos: " + why);
    }

    // The last token is empty, and the broker waits for it all the same.
    sasl_step initiate(std::string_view answer) {
        security_context::progress made = context_->initiate(answer);
        if (made.established && !made.mutual) return unverified("it has not proved who it is");
        stage_ = made.established ? stage::established : stage::initiating;
        return sasl_step::send(std::move(made.token));
    }

    // No authorization name follows, so the broker takes the ticket's.
    sasl_step choose_layer(std::string_view answer) {
        const std::string offer = context_->unwrap(answer);
        if (offer.size() != layer_message_bytes) return unverified("its offer of security layers is not 4 bytes long");
        if ((offer[0] & no_layer) == 0) return unverified("it insists on a security layer, which Kafka does not have");
        stage_ = stage::chosen;
        return sasl_step::send(context_->wrap(std::string{no_layer, 0, 0, 0}));
    }

    std::unique_ptr<security_context> context_;
    stage stage_ = stage::fresh;
};

}  // namespace kurier::detail::kerberos
