#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/sasl.hpp>

namespace kurier::detail {

/// RFC 4616, with no authorization identity.
class plain_mechanism final : public sasl_mechanism {
public:
    static constexpr std::string_view mechanism_name = "PLAIN";

    plain_mechanism(const std::string& username, const std::string& password)
        : message_('\0' + username + '\0' + password) {}

    std::string_view name() const override { return mechanism_name; }

    std::unique_ptr<sasl_exchange> start(const sasl_peer& /*peer*/) override {
        return std::make_unique<exchange>(message_);
    }

private:
    class exchange final : public sasl_exchange {
    public:
        explicit exchange(std::string_view message) : message_(message) {}

        sasl_step step(std::string_view /*answer*/, instant /*now*/) override {
            return std::exchange(sent_, true) ? sasl_step::done() : sasl_step::send(std::string{message_});
        }

    private:
        std::string_view message_;
        bool sent_ = false;
    };

    std::string message_;
};

}  // namespace kurier::detail
