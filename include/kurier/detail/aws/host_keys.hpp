#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/aws/keys.hpp>
#include <kurier/detail/http/json.hpp>
#include <kurier/detail/http/url.hpp>
#include <kurier/detail/sign_in/environment.hpp>

// The keys that AWS gives to the container or the instance in which the program runs.
namespace kurier::detail::aws {

/// The URL in the variable `name`, or nothing if that is not set.
inline std::optional<url> endpoint_in(const environment& variables, std::string_view name) {
    const std::string text = variables.get(name);
    if (text.empty()) return std::nullopt;
    std::optional<url> parsed = url::parse(text);
    if (!parsed || parsed->has_user) settings::refuse({name, " must be an http or https URL, without a user"});
    return parsed;
}

/// These services are on the same machine or next to it.
inline http_request nearby_request(std::string method, std::string address, http_fields headers) {
    return {.method = std::move(method),
            .url = std::move(address),
            .headers = std::move(headers),
            .connect_timeout = std::chrono::seconds{1},
            .timeout = std::chrono::seconds{5},
            .max_reply_bytes = max_reply_bytes};
}

/// The code and the message of a JSON reply, after a comma. Nothing else is shown, since it may be keys.
inline std::string words_in(const json& body, std::string_view secret) {
    std::string words;
    for (const char* name : {"Code", "code", "Message", "message"}) {
        if (const std::string text = text_in(body, name); !text.empty()) words += (words.empty() ? ", " : ": ") + text;
    }
    return without_secrets(words, {secret});
}

inline access_keys keys_in_json(const http_reply& reply, const std::string& service, std::string_view secret,
                                timestamp now) {
    const std::optional<json> parsed = parse_json_object(reply.body);
    const json body = parsed.value_or(json::object());
    const std::string code = text_in(body, "Code");
    if (!reply.ok() || (!code.empty() && code != "Success")) {
        const bool is_plain = !reply.body.empty() && reply.body.find_first_of("{<") == settings::nowhere;
        const std::string words = is_plain ? ", " + without_secrets(std::string{settings::trim(reply.body)}, {secret})
                                           : words_in(body, secret);
        throw service_error{service + " gave no keys: HTTP " + std::to_string(reply.status) + words, reply.temporary()};
    }
    return issued_keys({text_in(body, "AccessKeyId"), text_in(body, "SecretAccessKey"), text_in(body, "Token")},
                       text_in(body, "Expiration"), service, reply, now);
}

/// Empty if the program is not in a container that has keys.
inline std::string container_url(const environment& variables) {
    if (const std::string path = variables.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"); !path.empty()) {
        if (!path.starts_with('/')) settings::refuse({"AWS_CONTAINER_CREDENTIALS_RELATIVE_URI must begin with '/'"});
        return "http://169.254.170.2" + path;
    }
    constexpr std::string_view name = "AWS_CONTAINER_CREDENTIALS_FULL_URI";
    const std::optional<url> full = endpoint_in(variables, name);
    if (!full) return {};
    const auto is_host = [&](std::string_view host) { return host == full->host; };
    if (full->scheme == "http" && !full->is_loopback() &&
        !settings::any_word("169.254.170.2 169.254.170.23 [fd00:ec2::23]", is_host)) {
        settings::refuse(
            {name, " must be https, unless its host is loopback or one of AWS's addresses for containers"});
    }
    return variables.get(name);
}

inline std::optional<access_keys> container_keys(fetch_io& io, const environment& variables) {
    const std::string address = container_url(variables);
    if (address.empty()) return std::nullopt;

    const std::string file = variables.get("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE");
    const std::string token = file.empty() ? variables.get("AWS_CONTAINER_AUTHORIZATION_TOKEN")
                                           : io.required_text_of("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", file);
    http_request request = nearby_request("GET", address, {{"Accept", "application/json"}});
    if (!token.empty()) request.headers.emplace_back("Authorization", token);
    try {
        return keys_in_json(io.send(request), "the container's credential service", token, io.now());
    } catch (const service_error& error) {
        // On ECS, the path is all that it takes to get the keys.
        const std::string path = variables.get("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
        throw service_error{without_secrets(error.what(), {std::string_view{path}.substr(path.empty() ? 0 : 1)}),
                            error.temporary()};
    }
}

/// Nothing answers at the fixed address, as on any machine that is no EC2 instance.
class no_instance : public service_error {
public:
    explicit no_instance(const std::string& reason) : service_error(reason, true) {}
};

/// The instance metadata service, in its second version.
class instance_metadata {
public:
    instance_metadata(fetch_io& io, const environment& variables) : io_(&io) {
        const bool is_ipv6 =
            settings::same_ignoring_case(variables.get("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE"), "ipv6");
        const std::optional<url> own = endpoint_in(variables, "AWS_EC2_METADATA_SERVICE_ENDPOINT");
        is_fixed_ = !own;
        if (own) {
            base_ = own->scheme + "://" + own->authority() + own->path;
        } else {
            base_ = is_ipv6 ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
        }
        if (!base_.ends_with('/')) base_ += '/';
    }

    static bool is_disabled(const environment& variables) {
        return settings::same_ignoring_case(variables.get("AWS_EC2_METADATA_DISABLED"), "true");
    }

    access_keys keys() const {
        const std::string token = text_in_reply(ask_for_token(), " gave no token");
        const http_fields headers{{"x-aws-ec2-metadata-token", token}};
        const std::string roles = base_ + "latest/meta-data/iam/security-credentials/";

        const std::string role_name = text_in_reply(io_->send(nearby_request("GET", roles, headers)),
                                                    " named no role, so the instance may have none");
        if (!settings::is_word(role_name, "+=,.@_-") || role_name == "." || role_name == "..") {
            throw service_error{name + std::string{" answered with what is no role's name"}};
        }
        return keys_in_json(io_->send(nearby_request("GET", roles + role_name, headers)), name, token, io_->now());
    }

private:
    static constexpr const char* name = "the instance metadata service";

    static std::string text_in_reply(const http_reply& reply, std::string_view otherwise) {
        const std::string_view text = settings::trim(reply.body);
        if (reply.ok() && !text.empty()) return std::string{text};
        throw service_error{settings::join({name, otherwise, ": HTTP ", std::to_string(reply.status)}),
                            reply.temporary()};
    }

    http_reply ask_for_token() const {
        try {
            return io_->send(
                nearby_request("PUT", base_ + "latest/api/token", {{"x-aws-ec2-metadata-token-ttl-seconds", "21600"}}));
        } catch (const service_error& error) {
            if (is_fixed_) throw no_instance{error.what()};
            throw;
        }
    }

    fetch_io* io_;
    std::string base_;
    bool is_fixed_ = false;
};

}  // namespace kurier::detail::aws
