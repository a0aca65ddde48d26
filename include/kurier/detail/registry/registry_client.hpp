#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/registry/registry_reply.hpp>
#include <kurier/detail/registry/registry_settings.hpp>

namespace kurier::detail {

/// A schema as it is sent.
struct offered_schema {
    std::string_view type{};
    std::string_view text{};
    std::vector<schema_reference> references{};
    bool normalize = false;
};

/// The calls of one lookup to one address. They throw `lookup_error`.
class registry_client {
public:
    registry_client(const registry_settings& given, const registry_address& address, fetch_io& io)
        : login_(given.login), base_(address.base), io_(io), blank_(given.blank) {
        if (given.tls && address.is_https()) blank_.tls = given.tls->read(io);
        blank_.basic = login_.from_url ? address.user : login_.basic;
        blank_.headers = login_.headers;
        blank_.headers.emplace_back("Accept", settings::join({media_type, ", application/json"}));
        if (blank_.basic) keep_secret(*blank_.basic);
        use_token(login_.tokens ? login_.tokens->get(io) : login_.static_token);
    }

    /// The reply has the id, and from newer servers all else.
    registered_schema add(const std::string& subject, const offered_schema& schema) {
        const std::string what = "to register " + of_subject("the schema", subject);
        registered_schema found = post(what, path_of(subject) + "/versions", schema);
        require(found.id.has_value(), what, "id");
        return found;
    }

    /// The reply has the id, the version and the text.
    registered_schema look_up(const std::string& subject, const offered_schema& schema) {
        const std::string what = "for " + of_subject("this schema", subject);
        return whole(what, post(what, path_of(subject), schema));
    }

    /// The same for a version, of which -1 is the latest.
    registered_schema version(const std::string& subject, std::int32_t number) {
        const std::string word = number == -1 ? "latest" : std::to_string(number);
        const std::string what = "for " + of_subject("version " + word, subject);
        return whole(what, call(what, request_for(path_of(subject) + "/versions/" + word)));
    }

    /// The reply has the id and the text. The subject says in which context to look.
    registered_schema by_id(const std::string& subject, std::int32_t id) {
        const std::string what = "for " + of_subject("id " + std::to_string(id), subject);
        registered_schema found =
            call(what, request_for("/schemas/ids/" + std::to_string(id) + "?subject=" + percent_encode(subject)));
        require(!found.text.empty(), what, "schema");
        found.id = id;
        return found;
    }

    /// Words that came from the registry, fit for a message.
    std::string shown(std::string_view words) const {
        constexpr std::size_t longest = 1000;  // The reasons for an incompatibility are long.
        return without_secrets(on_one_line(words), {secrets_.begin(), secrets_.end()}, longest);
    }

    std::string of_subject(const std::string& thing, const std::string& subject) const {
        return thing + " of the subject \"" + shown(subject) + '"';
    }

    std::string name() const { return "the schema registry " + shown_url(base_); }

private:
    static constexpr std::string_view media_type = "application/vnd.schemaregistry.v1+json";

    static std::string on_one_line(std::string_view words) {
        std::string line{words};
        std::replace(line.begin(), line.end(), '\n', ' ');
        return line;
    }

    void keep_secret(const basic_credentials& basic) {
        const std::string& secret = basic.password.empty() ? basic.user : basic.password;
        secrets_.insert(secrets_.end(),
                        {on_one_line(secret), percent_encode(secret), basic_proof(basic.user, basic.password, false)});
    }

    void use_token(std::string token) {
        secrets_.push_back(token);
        token_ = std::move(token);
    }

    /// Clients and servers take "." and ".." for steps in a path, even when they are encoded.
    static std::string path_of(const std::string& subject) {
        if (subject.empty() || subject == "." || subject == "..") {
            throw lookup_error{errc::schema_invalid, "the subject \"" + subject + "\" cannot be named in a URL"};
        }
        return "/subjects/" + percent_encode(subject);
    }

    http_request request_for(const std::string& path) const {
        http_request request = blank_;
        request.url = base_ + path;
        return request;
    }

    registered_schema post(const std::string& what, const std::string& path, const offered_schema& schema) {
        json body = json::object();
        body["schema"] = schema.text;
        if (schema.type != "AVRO") body["schemaType"] = schema.type;
        for (const schema_reference& each : schema.references) {
            body["references"].push_back({{"name", each.name}, {"subject", each.subject}, {"version", each.version}});
        }
        http_request request = request_for(path + (schema.normalize ? "?normalize=true" : "?normalize=false"));
        request.method = "POST";
        request.headers.emplace_back("Content-Type", media_type);
        request.body = json_text(body);
        return call(what, request);
    }

    registered_schema call(const std::string& what, const http_request& request) {
        http_reply reply = send(what, request);
        if (reply.status == 401 && login_.tokens && !std::exchange(replaced_token_, true)) {
            use_token(login_.tokens->get(io_, token_));
            reply = send(what, request);
        }
        if (!reply.ok()) fail_with(what, reply);
        std::optional<registered_schema> found = read_registered_schema(reply.body);
        if (!found) fail(errc::schema_registry_failed, what, "its answer is not a registry's JSON");
        return std::move(*found);
    }

    http_reply send(const std::string& what, http_request request) {
        if (!token_.empty()) request.headers.emplace_back("Authorization", "Bearer " + token_);
        try {
            return io_.send(request);
        } catch (const service_error& error) {
            fail(error.temporary() ? errc::connection_failed : errc::schema_registry_failed, what, shown(error.what()));
        }
    }

    registered_schema whole(const std::string& what, registered_schema found) const {
        require(found.id.has_value(), what, "id");
        require(found.version.has_value(), what, "version");
        require(!found.text.empty(), what, "schema");
        return found;
    }

    void require(bool has_it, const std::string& what, const std::string& member) const {
        if (!has_it) fail(errc::schema_registry_failed, what, "its answer has no valid \"" + member + '"');
    }

    /// A page that is not JSON is not quoted: it may repeat a secret in an encoding of its own.
    [[noreturn]] void fail_with(const std::string& what, const http_reply& reply) const {
        const json body = parse_json_object(reply.body).value_or(json::object());
        const std::optional<std::int32_t> number = int32_in(body, "error_code");
        const errc code = code_of_refusal(reply, number);
        std::string words = "it answered with HTTP " + std::to_string(reply.status);
        if (number && *number / 100 == reply.status) words += " and error " + std::to_string(*number);
        if (const std::string own = error_words(body); !own.empty()) words += ": " + shown(own);
        if (reply.status >= 300 && reply.status < 400) words += "; no redirect is followed";
        if (code == errc::schema_registry_failed) words += "; check schema.registry.url and its path";
        if (reply.status == 401 && !blank_.basic && token_.empty()) words += "; no credentials are set";
        fail(code, what, words);
    }

    [[noreturn]] void fail(errc code, const std::string& what, const std::string& words) const {
        throw lookup_error{code, name() + " was asked " + what + ", but " + words};
    }

    const registry_login& login_;
    const std::string& base_;
    fetch_io& io_;
    http_request blank_;
    std::string token_;
    bool replaced_token_ = false;
    std::vector<std::string> secrets_;
};

}  // namespace kurier::detail
