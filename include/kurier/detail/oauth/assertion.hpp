#pragma once

#include <openssl/rand.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/oauth/jwt.hpp>
#include <kurier/detail/oauth/key_material.hpp>

namespace kurier::detail {

inline std::int64_t epoch_seconds(timestamp time) noexcept {
    return std::chrono::floor<std::chrono::seconds>(time).time_since_epoch().count();
}

/// The JWT with which a client says who it is (RFC 7523): a file's, or one that is signed here. Each is made from what
/// the files hold at that moment. Functions throw `config_error`.
class assertion_source {
public:
    assertion_source() = default;

    /// Another program writes the file. `setting` is what named it.
    assertion_source(std::string setting, std::string path)
        : file_setting_(std::move(setting)), file_(std::move(path)) {}

    explicit assertion_source(const sign_in_options& options)
        : file_setting_("sasl.oauthbearer.assertion.file"),
          file_(options.text("sasl.oauthbearer.assertion.file oauth.client.assertion.location")),
          key_(key_material::from(options, "sasl.oauthbearer.assertion.private.key.file",
                                  "sasl.oauthbearer.assertion.private.key.pem")),
          passphrase_(password_of(options.find("sasl.oauthbearer.assertion.private.key.passphrase"))),
          algorithm_(options.text("sasl.oauthbearer.assertion.algorithm")),
          template_(
              options.text("sasl.oauthbearer.assertion.template.file sasl.oauthbearer.assertion.jwt.template.file")),
          life_(options.number("sasl.oauthbearer.assertion.claim.exp.seconds", 300, 1, INT32_MAX)),
          leeway_(options.number("sasl.oauthbearer.assertion.claim.nbf.seconds", 60, 0, INT32_MAX)),
          unique_(options.flag("sasl.oauthbearer.assertion.claim.jti.include", true)) {
        if (!algorithm_.empty() && algorithm_ != "RS256" && algorithm_ != "ES256") {
            settings::refuse(
                {settings::bad_value(options.find("sasl.oauthbearer.assertion.algorithm"), "RS256 or ES256")});
        }
        for (const std::string claim : {"iss", "sub", "aud"}) {
            suggest(claim, options.text("sasl.oauthbearer.assertion.claim." + claim));
        }
        // In Java the template wins over these, and in librdkafka they win over it.
        if (!options.text("sasl.oauthbearer.assertion.jwt.template.file").empty()) over_template_ = claims_;
    }

    bool can_make() const noexcept { return !file_.empty() || !key_.empty(); }

    /// Whether Java would use it in place of a client secret.
    bool overrides_secret() const { return !file_.empty() || claims_.contains("iss"); }

    /// Gives a claim a value, unless it has one.
    void suggest(const std::string& claim, const std::string& value) {
        if (!value.empty()) claims_.emplace(claim, value);
    }

    /// Throws if the key or the template cannot be used. Another program's file may not be there yet.
    void check(fetch_io& io) const {
        if (file_.empty()) make(io);
    }

    std::string make(fetch_io& io) const {
        if (!file_.empty()) return io.required_text_of(file_setting_, file_);

        const tls_source source{key_.setting, key_.path, key_.read(io)};
        const jwt_signer signer{source, {passphrase_.setting, passphrase_.value}, algorithm_};
        json header = json::object();
        json claims = claims_;
        if (!template_.empty()) apply_template(io, header, claims);
        claims.update(over_template_);
        const std::int64_t now = epoch_seconds(io.now());
        claims.update({{"iat", now}, {"nbf", now - leeway_}, {"exp", now + life_}});
        if (unique_) claims["jti"] = random_id();
        return signer.token(std::move(header), claims);
    }

private:
    static std::string random_id() {
        std::string bytes(16, '\0');
        if (RAND_bytes(writable_data(bytes), static_cast<int>(bytes.size())) != 1) {
            throw service_error{"no random bytes could be had: " + take_openssl_error()};
        }
        return to_base64url(bytes);
    }

    void apply_template(fetch_io& io, json& header, json& claims) const {
        const std::string name = "the assertion's template";
        const std::optional<json> given = parse_json_object(io.required_text_of(name, template_));
        const auto refuse = [&] {
            settings::refuse(
                {name, " (", printable(template_), R"() must be JSON with the objects "header" and "payload")"});
        };
        if (!given || !(given->contains("header") || given->contains("payload"))) refuse();
        for (const auto& [part, target] : {std::pair{"header", &header}, std::pair{"payload", &claims}}) {
            const json members = given->value(part, json::object());
            if (!members.is_object()) refuse();
            target->update(members);
        }
    }

    std::string file_setting_;
    std::string file_;
    key_material key_;
    key_store::password passphrase_;
    std::string algorithm_;
    std::string template_;
    json claims_ = json::object();
    json over_template_ = json::object();
    std::int64_t life_ = 0;
    std::int64_t leeway_ = 0;
    bool unique_ = false;
};

}  // namespace kurier::detail
