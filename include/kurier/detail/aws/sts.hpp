#pragma once

#include <algorithm>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/aws/keys.hpp>
#include <kurier/detail/aws/regions.hpp>
#include <kurier/detail/aws/signing.hpp>

namespace kurier::detail::aws {

struct role {
    std::string arn{};
    std::string session_name{};
    std::string external_id{};
    std::string duration_seconds{};
};

/// An empty tree unless `text` is XML of the size that STS sends. Boost recurses for each level, so tags are counted.
inline boost::property_tree::ptree parse_xml(const std::string& text) {
    constexpr int max_tags = 200;
    boost::property_tree::ptree tree;
    if (std::count(text.begin(), text.end(), '<') > max_tags) return tree;
    std::istringstream stream{text};
    try {
        boost::property_tree::read_xml(stream, tree, boost::property_tree::xml_parser::trim_whitespace);
    } catch (const boost::property_tree::xml_parser_error&) {
        tree.clear();
    }
    return tree;
}

/// The Security Token Service, which gives the keys of a role.
class sts_client {
public:
    /// `region` has passed `checked_region`. `endpoint` is the user's own URL, if there is one.
    sts_client(fetch_io& io, const std::string& region, bool fips, const std::string& endpoint)
        : io_(&io), region_(is_region(region) ? region : "us-east-1") {
        if (!endpoint.empty()) {
            url_ = endpoint;
        } else if (!is_region(region) && !fips) {
            url_ = "https://sts.amazonaws.com/";
        } else {
            const bool has_own_name = fips && !region_.starts_with("us-gov-");
            url_ =
                settings::join({"https://sts", has_own_name ? "-fips." : ".", region_, ".", domain_of(region_), "/"});
        }
    }

    access_keys assume(const role& wanted, const access_keys& caller) const {
        http_request request = request_for("AssumeRole", wanted, {"ExternalId", wanted.external_id});
        signer{caller, region_, "sts", io_->now()}.sign(request, url::parse(url_).value());
        const http_reply reply = io_->send(request);
        if (!reply.ok()) throw refusal(reply, wanted, caller.secret, caller.session_token);
        return keys_in(reply, "AssumeRole");
    }

    access_keys assume_with_web_identity(const role& wanted, const std::string& token) const {
        const http_reply reply =
            io_->send(request_for("AssumeRoleWithWebIdentity", wanted, {"WebIdentityToken", token}));
        if (!reply.ok()) throw refusal(reply, wanted, token, percent_encode(token));
        return keys_in(reply, "AssumeRoleWithWebIdentity");
    }

private:
    static std::string text_at(const boost::property_tree::ptree& tree, const std::string& path) {
        const auto found = tree.get_child_optional(path);
        return found ? found->data() : std::string{};
    }

    std::string name() const { return "STS (" + shown_url(url_) + ')'; }

    http_request request_for(const char* action, const role& wanted, http_fields::value_type extra) const {
        return {.method = "POST",
                .url = url_,
                .headers = {{"content-type", "application/x-www-form-urlencoded; charset=utf-8"}},
                .body = form_encode({{"Action", action},
                                     {"Version", "2011-06-15"},
                                     {"RoleArn", wanted.arn},
                                     {"RoleSessionName", wanted.session_name},
                                     {"DurationSeconds", wanted.duration_seconds},
                                     std::move(extra)}),
                .max_reply_bytes = max_reply_bytes};
    }

    access_keys keys_in(const http_reply& reply, std::string_view action) const {
        const boost::property_tree::ptree tree = parse_xml(reply.body);
        const auto field = [&](std::string_view which) {
            return text_at(tree, settings::join({action, "Response.", action, "Result.Credentials.", which}));
        };
        return issued_keys({field("AccessKeyId"), field("SecretAccessKey"), field("SessionToken")}, field("Expiration"),
                           name(), reply, io_->now());
    }

    service_error refusal(const http_reply& reply, const role& wanted, std::string_view secret,
                          std::string_view other_secret) const {
        const boost::property_tree::ptree tree = parse_xml(reply.body);
        const bool is_list = tree.get_child_optional("ErrorResponse.Errors").has_value();  // As emulators have it.
        const std::string error = is_list ? "ErrorResponse.Errors.Error." : "ErrorResponse.Error.";
        const std::string code = text_at(tree, error + "Code");
        const std::string words = code.empty() ? "" : ", " + code + ": " + text_at(tree, error + "Message");
        // These come with status 400. The first is STS's own failure to reach a web identity's provider.
        const bool passes =
            words.find("verification key") != settings::nowhere ||
            settings::any_word("Throttling ThrottlingException RequestLimitExceeded IDPCommunicationError",
                               [&](std::string_view each) { return each == code; });
        return service_error{
            settings::join({name(), " did not give the role ", printable(wanted.arn), ": HTTP ",
                            std::to_string(reply.status), without_secrets(words, {secret, other_secret}),
                            skew_hint(reply, io_->now())}),
            passes || reply.temporary()};
    }

    fetch_io* io_;
    std::string region_;
    std::string url_;
};

}  // namespace kurier::detail::aws
