#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include <kurier/detail/registry/json_nodes.hpp>

namespace kurier::detail::json_schema {

/// Tells whether two schemas say the same, but for annotations and the names of what they refer to.
class sameness {
public:
    explicit sameness(work_limit& work) noexcept : work_(&work) {}

    bool of_schemas(const node& local, const node& registered) {
        start();
        add(local, registered);
        return finish();
    }

    /// Also true if neither has the keyword.
    bool of_keyword(const std::string& keyword, const node& local, const node& registered) {
        start();
        return match_keyword(keyword, local, registered) && finish();
    }

private:
    using key = std::pair<const json*, const json*>;

    void start() {
        seen_.clear();
        left_.clear();
    }

    void add(const node& local, const node& registered) {
        work_->spend();
        const key both{local.value, registered.value};
        if (!proven_.contains(both) && seen_.insert(both).second) left_.emplace_back(local, registered);
    }

    bool finish() {
        while (!left_.empty()) {
            const auto [local, registered] = left_.front();
            left_.pop_front();
            if (!match(local, registered)) return false;
        }
        proven_.merge(seen_);
        return true;
    }

    bool match(const node& local, const node& registered) {
        if (local.value->is_array() && registered.value->is_array()) return match_lists(local, registered);
        if (!local.value->is_object() || !registered.value->is_object()) return *local.value == *registered.value;

        work_->spend(local.value->size() + registered.value->size());
        for (const auto& each : local.value->items()) {
            if (!is_annotation(each.key()) && registered.find(each.key()) == nullptr) return false;
        }
        bool same = true;
        for (const auto& each : registered.value->items())
            same = same && (is_annotation(each.key()) || match_keyword(each.key(), local, registered));
        return same;
    }

    bool match_keyword(const std::string& keyword, const node& local, const node& registered) {
        const json* const here = local.find(keyword);
        const json* const there = registered.find(keyword);
        if (here == nullptr || there == nullptr) return here == there;

        if (keyword == "$ref") return match_targets(local, registered);
        if (is_among(keyword, "$dynamicRef $recursiveRef")) return false;  // They depend on the way here.
        if (is_among(keyword, "properties patternProperties dependentSchemas dependencies"))
            return match_maps(local.at(*here), registered.at(*there));
        if (!is_among(keyword,
                      "allOf anyOf oneOf not if then else items prefixItems additionalItems unevaluatedItems contains "
                      "additionalProperties unevaluatedProperties propertyNames contentSchema"))
            return *here == *there;
        add(local.at(*here), registered.at(*there));
        return true;
    }

    bool match_targets(const node& local, const node& registered) {
        const std::optional<node> here = local.target();
        const std::optional<node> there = registered.target();
        if (here && there) {
            add(*here, *there);
            return true;
        }
        // A whole URL that neither side has a text for means the same to both.
        const std::string address = text_in(*local.value, "$ref");
        return !here && !there && address.find("://") != settings::nowhere &&
               address == text_in(*registered.value, "$ref");
    }

    bool match_lists(const node& local, const node& registered) {
        if (local.value->size() != registered.value->size()) return false;
        for (std::size_t index = 0; index < local.value->size(); ++index)
            add(local.at((*local.value)[index]), registered.at((*registered.value)[index]));
        return true;
    }

    bool match_maps(const node& local, const node& registered) {
        if (!local.value->is_object() || !registered.value->is_object()) return false;
        if (local.value->size() != registered.value->size()) return false;
        for (auto each = local.value->begin(); each != local.value->end(); ++each) {
            const json* const there = registered.find(each.key());
            if (there == nullptr) return false;
            add(local.at(each.value()), registered.at(*there));
        }
        return true;
    }

    work_limit* work_;
    std::set<key> proven_;
    std::set<key> seen_;
    std::deque<std::pair<node, node>> left_;
};

}  // namespace kurier::detail::json_schema
