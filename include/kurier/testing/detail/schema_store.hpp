#pragma once

// The subjects and schemas of a mock registry.

#include <algorithm>
#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/http/json.hpp>
#include <kurier/testing/mock_registry_types.hpp>

namespace kurier::detail::mock {

/// An error with Confluent's code, whose first three digits are the HTTP status. A test that calls the store itself
/// sees the base class.
class registry_error : public std::invalid_argument {
public:
    registry_error(int code, const std::string& message) : std::invalid_argument(message), code_(code) {}

    int code() const noexcept { return code_; }

    int status() const noexcept {
        int status = code_;
        while (status > 999) status /= 10;
        return status;
    }

private:
    int code_;
};

class schema_store {
public:
    using stored_schema = testing::stored_schema;

    /// Gives the version that the subject has of it already, or a new one.
    stored_schema add(const std::string& subject, const testing::new_schema& schema) {
        if (subject.empty()) throw registry_error{42208, "The subject is empty"};
        stored_schema added = identified(schema);
        for (const schema_reference& each : schema.references) {
            if (!has_version(each.subject, each.version))
                throw registry_error{42201, "The reference " + each.name + " names a version that does not exist"};
        }

        std::vector<stored_schema>& all = subjects_[subject];
        if (const stored_schema* known = latest_match(all, schema)) return *known;

        const stored_schema* const elsewhere = with_guid(added.guid);
        added.id = elsewhere != nullptr ? elsewhere->id : static_cast<std::int32_t>(schemas_.size()) + 1;
        if (elsewhere == nullptr) schemas_.push_back(added);
        added.version = static_cast<std::int32_t>(all.size()) + 1;
        all.push_back(added);
        return added;
    }

    const stored_schema& look_up(std::string_view subject, const testing::new_schema& schema) const {
        const stored_schema* const found = latest_match(versions(subject), schema);
        if (found == nullptr) throw no_schema();
        return *found;
    }

    std::vector<std::string> subjects() const {
        std::vector<std::string> names;
        names.reserve(subjects_.size());
        for (const auto& each : subjects_) names.push_back(each.first);
        return names;
    }

    bool has_version(std::string_view subject, std::int32_t number) const {
        const auto found = subjects_.find(subject);
        return found != subjects_.end() && number >= 1 && std::cmp_less_equal(number, found->second.size());
    }

    const std::vector<stored_schema>& versions(std::string_view subject) const {
        const auto found = subjects_.find(subject);
        if (found == subjects_.end()) throw registry_error{40401, "Subject '" + std::string{subject} + "' not found."};
        return found->second;
    }

    const stored_schema& version(std::string_view subject, std::int32_t number) const {
        const std::vector<stored_schema>& all = versions(subject);
        if (!has_version(subject, number))
            throw registry_error{40402, "Version " + std::to_string(number) + " not found."};
        return all[static_cast<std::size_t>(number) - 1];
    }

    const stored_schema& by_id(std::int32_t id) const {
        if (id < 1 || std::cmp_greater(id, schemas_.size())) throw no_schema();
        return schemas_[static_cast<std::size_t>(id) - 1];
    }

    const stored_schema& by_guid(std::string_view guid) const {
        const stored_schema* const found = with_guid(guid);
        if (found == nullptr) throw no_schema();
        return *found;
    }

private:
    static registry_error no_schema() { return {40403, "Schema not found"}; }

    const stored_schema* with_guid(std::string_view guid) const {
        const auto matches = [&](const stored_schema& each) { return each.guid == guid; };
        const auto found = std::find_if(schemas_.begin(), schemas_.end(), matches);
        return found != schemas_.end() ? &*found : nullptr;
    }

    /// A schema that names no rules matches a version with any, so a client cannot lose them by registering.
    static const stored_schema* latest_match(const std::vector<stored_schema>& all, const testing::new_schema& schema) {
        const auto matches = [&](const stored_schema& each) {
            testing::new_schema wanted = schema;
            if (wanted.rule_set.empty()) wanted.rule_set = each.rule_set;
            return identified(wanted).guid == each.guid;
        };
        const auto found = std::find_if(all.rbegin(), all.rend(), matches);
        return found != all.rend() ? &*found : nullptr;
    }

    /// With its GUID, which is a hash of all that makes it this schema.
    static stored_schema identified(const testing::new_schema& schema) {
        if (schema.type != "AVRO" && schema.type != "JSON" && schema.type != "PROTOBUF")
            throw registry_error{42201, "The schema type is none of AVRO, JSON and PROTOBUF"};
        if (schema.text.empty()) throw registry_error{42201, "The schema is empty"};

        stored_schema result{.type = schema.type, .text = schema.text, .references = schema.references};
        if (!schema.rule_set.empty()) {
            const std::optional<json> rules = parse_json_object(schema.rule_set);
            if (!rules) throw registry_error{42210, "The rule set is not a JSON object"};
            result.rule_set = json_text(*rules);
        }

        json content = json::array({result.type, result.text, result.rule_set});
        for (const schema_reference& each : schema.references)
            content.push_back(json::array({each.name, each.subject, each.version}));
        const boost::uuids::name_generator_sha1 hash{boost::uuids::uuid{}};
        result.guid = boost::uuids::to_string(hash(json_text(content)));
        return result;
    }

    std::vector<stored_schema> schemas_;  // By id, and with no version.
    std::map<std::string, std::vector<stored_schema>, std::less<>> subjects_;
};

}  // namespace kurier::detail::mock
