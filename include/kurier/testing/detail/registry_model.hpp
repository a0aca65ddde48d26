#pragma once

// What a mock registry answers: Confluent's REST calls, and the faults that a test has asked for. It does no I/O.

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/http/http_client.hpp>
#include <kurier/detail/http/json.hpp>
#include <kurier/testing/detail/schema_store.hpp>

namespace kurier::detail::mock {

template <class Number>
std::optional<Number> whole_number(std::string_view text, int base = 10) {
    Number number{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, base);
    return error == std::errc{} && end == text.data() + text.size() ? std::optional{number} : std::nullopt;
}

/// A request's method and target, taken apart and decoded.
class registry_call {
public:
    explicit registry_call(const testing::registry_request& request) : method_(request.method) {
        const std::string_view target = request.target;
        const std::size_t query = std::min(target.find('?'), target.size());
        path_ = decoded_pieces(target.substr(0, query), "/");
        for (const std::string& field : decoded_pieces(target.substr(query), "?&")) {
            constexpr std::string_view name = "subject=";
            if (field.starts_with(name)) subject_ = field.substr(name.size());
        }
        if (path_.size() >= 2 && path_[0] == "subjects") subject_ = path_[1];
    }

    /// In `path`, "*" stands for any one step.
    bool is(std::string_view method, std::initializer_list<std::string_view> path) const {
        const auto fits = [](std::string_view wanted, std::string_view step) {
            return wanted == "*" || wanted == step;
        };
        return method == method_ && std::equal(path.begin(), path.end(), path_.begin(), path_.end(), fits);
    }

    const std::string& last_step() const { return path_.back(); }

    /// The one in the path or the query. Empty if there is none.
    const std::string& subject() const noexcept { return subject_; }

private:
    // The text starts with a separator. It is split first, since a subject may hold an encoded one.
    static std::vector<std::string> decoded_pieces(std::string_view text, std::string_view separators) {
        std::vector<std::string> pieces;
        while (!text.empty()) {
            text.remove_prefix(1);
            const std::size_t end = std::min(text.find_first_of(separators), text.size());
            pieces.push_back(decoded(text.substr(0, end)));
            text.remove_prefix(end);
        }
        return pieces;
    }

    static std::string decoded(std::string_view text) {
        std::string plain;
        while (!text.empty()) {
            const bool escape = text.size() >= 3 && text[0] == '%';
            const auto byte = escape ? whole_number<unsigned char>(text.substr(1, 2), 16) : std::nullopt;
            plain += byte ? static_cast<char>(*byte) : text[0];
            text.remove_prefix(byte ? 3 : 1);
        }
        return plain;
    }

    std::string method_;
    std::vector<std::string> path_;
    std::string subject_;
};

class registry_model {
public:
    schema_store store;
    std::vector<testing::registry_request> requests;

    bool available = true;
    std::string required_authorization;
    std::map<std::string, registry_error> refusals;
    bool holds_all = false;
    std::set<std::string> held_subjects;

    bool holds(const testing::registry_request& request) const {
        return holds_all || held_subjects.contains(registry_call{request}.subject());
    }

    http_reply answer(const testing::registry_request& request) {
        try {
            const registry_call call{request};
            admit(call, request.authorization);
            return {.status = 200, .body = json_text(serve(call, request.body))};
        } catch (const registry_error& error) {
            const json body = {{"error_code", error.code()}, {"message", error.what()}};
            return {.status = error.status(), .body = json_text(body)};
        }
    }

private:
    void admit(const registry_call& call, const std::string& authorization) const {
        if (!available) throw registry_error{503, "Service Unavailable"};
        if (!required_authorization.empty() && authorization != required_authorization)
            throw registry_error{401, "Unauthorized"};
        const auto refusal = refusals.find(call.subject());
        if (refusal != refusals.end()) throw refusal->second;
    }

    json serve(const registry_call& call, const std::string& body) {
        const std::string& subject = call.subject();
        if (call.is("POST", {"subjects", "*", "versions"})) return as_version(subject, store.add(subject, read(body)));
        if (call.is("POST", {"subjects", "*"})) return as_version(subject, store.look_up(subject, read(body)));
        if (call.is("GET", {"subjects", "*", "versions", "*"})) return as_version(subject, chosen_version(call));
        if (call.is("GET", {"subjects", "*", "versions"})) return version_numbers(subject);
        if (call.is("GET", {"subjects"})) return store.subjects();
        if (call.is("GET", {"schemas", "guids", "*"})) return as_schema(store.by_guid(call.last_step()));
        if (call.is("GET", {"schemas", "ids", "*"}))
            return as_schema(store.by_id(whole_number<std::int32_t>(call.last_step()).value_or(0)));
        throw registry_error{404, "HTTP 404 Not Found"};
    }

    const testing::stored_schema& chosen_version(const registry_call& call) const {
        if (call.last_step() == "latest" || call.last_step() == "-1") return store.versions(call.subject()).back();
        const std::int32_t number = whole_number<std::int32_t>(call.last_step()).value_or(0);
        if (number < 1) throw registry_error{42202, "The version is neither a number from 1 up nor 'latest'"};
        return store.version(call.subject(), number);
    }

    json version_numbers(const std::string& subject) const {
        json numbers = json::array();
        for (const testing::stored_schema& each : store.versions(subject)) numbers.push_back(each.version);
        return numbers;
    }

    static testing::new_schema read(const std::string& body) {
        std::optional<json> fields = parse_json_object(body);
        if (!fields) throw registry_error{400, "The body is not a JSON object"};

        testing::new_schema schema{.text = text_in(*fields, "schema")};
        if (const std::string type = text_in(*fields, "schemaType"); !type.empty()) schema.type = type;
        if (const json& rules = (*fields)["ruleSet"]; !rules.is_null()) schema.rule_set = json_text(rules);
        for (const json& each : (*fields)["references"]) {
            const double version = std::clamp(number_in(each, "version").value_or(0), 0.0, 1e9);
            schema.references.push_back(
                {text_in(each, "name"), text_in(each, "subject"), static_cast<std::int32_t>(version)});
        }
        return schema;
    }

    static json as_schema(const testing::stored_schema& schema) {
        json reply = {{"guid", schema.guid}, {"schemaType", schema.type}, {"schema", schema.text}};
        for (const schema_reference& each : schema.references)
            reply["references"].push_back({{"name", each.name}, {"subject", each.subject}, {"version", each.version}});
        if (const std::optional<json> rules = parse_json_object(schema.rule_set)) reply["ruleSet"] = *rules;
        return reply;
    }

    static json as_version(const std::string& subject, const testing::stored_schema& schema) {
        json reply = as_schema(schema);
        reply["subject"] = subject;
        reply["version"] = schema.version;
        reply["id"] = schema.id;
        return reply;
    }
};

}  // namespace kurier::detail::mock
