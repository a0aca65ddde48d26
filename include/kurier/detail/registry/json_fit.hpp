#pragma once

#include <cstddef>
#include <initializer_list>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/detail/registry/json_sameness.hpp>
#include <kurier/detail/registry/json_values.hpp>

namespace kurier::detail::json_schema {

/// Looks for a proof that each document that the local schema allows is valid under the registered one. Every keyword
/// of the registered schema needs one. A local keyword that helps with none only narrows, and is passed over.
class comparison {
public:
    comparison(const schema_tree& local, const schema_tree& registered)
        : local_(parse_schema_documents(local, "local")),
          registered_(parse_schema_documents(registered, "registered")) {}

    comparison(const comparison&) = delete;
    comparison& operator=(const comparison&) = delete;

    /// Throws `schema_misfit`.
    void run() {
        if (local_ == registered_) return;
        const verdict found = fit_value(node::top_of(local_), node::top_of(registered_), field_path{}.field("$"));
        if (found) refuse_fit(found->path, {found->words});
    }

private:
    struct difference {
        field_path path{};
        std::string words{};
    };

    /// Nothing if it fits.
    using verdict = std::optional<difference>;
    using key = std::pair<const json*, const json*>;

    /// Two schemas for one place in a document, where only values of the kinds `among` are in question.
    struct question {
        node local{};
        node registered{};
        kinds among = all_kinds;
        field_path path{};

        question with_local(const node& other) const { return {other, registered, among, path}; }
        question with_registered(const node& other) const { return {local, other, among, path}; }

        verdict no(std::initializer_list<std::string_view> words) const {
            return difference{path, printable(settings::join(words))};
        }
    };

    // A pair that comes up again inside its own value is taken to fit, as documents are finite. If it then does not,
    // all that was concluded meanwhile is withdrawn.
    verdict fit_value(const node& local, const node& registered, const field_path& path) {
        work_.spend();
        const key both{local.value, registered.value};
        if (const auto known = refuted_.find(both); known != refuted_.end()) return known->second;
        if (!assumed_.insert(both).second) return std::nullopt;

        const std::size_t earlier = assumptions_.size();
        assumptions_.push_back(both);
        verdict found = fit({local, registered, all_kinds, path});
        if (!found) return found;

        for (; assumptions_.size() > earlier; assumptions_.pop_back()) assumed_.erase(assumptions_.back());
        refuted_.emplace(both, *found);
        return found;
    }

    verdict fit(const question& asked) {
        constexpr int max_depth = 200;
        constexpr std::size_t steps_for_a_pair = 16;
        work_.spend(steps_for_a_pair);
        if (++depth_ > max_depth) refuse_fit(asked.path, {"the schemas are nested too deeply, or refer in a circle"});
        verdict found = fit_schemas(asked);
        --depth_;
        return found;
    }

    verdict fit_schemas(question asked) {
        if (*asked.local.value == false || *asked.registered.value == true) return std::nullopt;
        if (same_.of_schemas(asked.local, asked.registered)) return std::nullopt;

        // Up to draft 7, what stands beside a reference promises nothing.
        if (asked.local.find("$ref") != nullptr) {
            const std::optional<node> target = asked.local.target();
            return target ? fit(asked.with_local(*target)) : lost(asked, asked.local, "local");
        }
        asked.among &= possible_kinds(asked.local, work_);
        if (asked.among == 0) return std::nullopt;

        verdict found = fit_keywords(asked);
        if (!found) return found;
        for (const json& part : list_under(asked.local, "allOf")) {
            if (!fit(asked.with_local(asked.local.at(part)))) return std::nullopt;
        }
        for (const char* const keyword : {"anyOf", "oneOf"}) {
            if (found && !list_under(asked.local, keyword).empty()) found = fit_local_branches(asked, keyword);
        }
        return found;
    }

    verdict fit_local_branches(const question& asked, const char* keyword) {
        for (const json& branch : list_under(asked.local, keyword)) {
            if (verdict found = fit(asked.with_local(asked.local.at(branch)))) return found;
        }
        return std::nullopt;
    }

    verdict fit_keywords(const question& asked) {
        if (!asked.registered.value->is_object()) return asked.no({"the registered schema allows nothing here"});
        if (verdict found = fit_type(asked)) return found;

        for (const auto& each : asked.registered.value->items()) {
            work_.spend();
            const std::string& keyword = each.key();
            if (keyword == "type" || is_annotation(keyword) || (kinds_under(keyword) & asked.among) == 0) continue;
            if (verdict found = fit_keyword(asked, keyword)) return found;
        }
        return std::nullopt;
    }

    verdict fit_keyword(const question& asked, const std::string& keyword) {
        if (keyword == "$ref") {
            const std::optional<node> target = asked.registered.target();
            return target ? fit(asked.with_registered(*target)) : lost(asked, asked.registered, "registered");
        }
        if (keyword == "enum" || keyword == "const") return fit_choices(asked, keyword);
        if (is_bound(keyword)) return fit_bound(asked, keyword);
        if (keyword == "required") return fit_required(asked);
        if (keyword == "properties") return fit_properties(asked);
        if (keyword == "additionalProperties") return fit_other_properties(asked);
        if (is_among(keyword, "items prefixItems additionalItems")) return fit_items(asked);
        if (is_among(keyword, "contains minContains")) return equal(asked, {"contains", "minContains"});
        if (is_among(keyword, "unevaluatedProperties unevaluatedItems"))
            return asked.no({"the registered schema has ", keyword, ", so the two must be the same"});

        verdict unequal = equal(asked, {keyword});
        if (!unequal || list_under(asked.registered, keyword).empty()) return unequal;
        if (keyword == "allOf") return fit_all_parts(asked);
        if (keyword == "anyOf" || keyword == "oneOf") return fit_branches(asked, keyword);
        return unequal;
    }

    verdict equal(const question& asked, std::initializer_list<std::string> keywords) {
        for (const std::string& keyword : keywords) {
            if (!same_.of_keyword(keyword, asked.local, asked.registered))
                return asked.no({keyword, " is not the same here as in the registry"});
        }
        return std::nullopt;
    }

    verdict fit_type(const question& asked) {
        const json* const type = asked.registered.find("type");
        if (type == nullptr) return std::nullopt;
        work_.spend(type->size());
        const std::optional<kinds> allowed = kinds_in(*type);
        if (!allowed) return equal(asked, {"type"});
        if ((asked.among & ~*allowed) == 0) return std::nullopt;
        return asked.no({"it may be ", words_for(asked.among & ~*allowed), " here, but only ", words_for(*allowed),
                         " in the registry"});
    }

    verdict fit_choices(const question& asked, const std::string& keyword) {
        const auto allowed = values_under(asked.registered, keyword, all_kinds, work_);
        auto written = values_under(asked.local, asked.local.find("const") ? "const" : "enum", asked.among, work_);
        if (!written && asked.among == nulls) written = std::set<std::string>{"null"};
        if (!allowed || !written) return equal(asked, {keyword});
        for (const std::string& value : *written) {
            if (!allowed->contains(value)) return asked.no({"the registered ", keyword, " lacks ", value});
        }
        return std::nullopt;
    }

    static verdict fit_bound(const question& asked, const std::string& keyword) {
        if (bound_like(keyword, asked.local, asked.among) <= bound_like(keyword, asked.registered, asked.among))
            return std::nullopt;
        return asked.no({"the registered ", keyword, " of ", json_text(*asked.registered.find(keyword)),
                         " is tighter than the local one"});
    }

    verdict fit_required(const question& asked) {
        if (!asked.registered.find("required")->is_array()) return equal(asked, {"required"});
        const auto promised = values_under(asked.local, "required", all_kinds, work_);
        for (const json& name : list_under(asked.registered, "required")) {
            work_.spend();
            if (!promised || !promised->contains(json_text(name)))
                return asked.no({"only the registered schema requires ", json_text(name)});
        }
        return std::nullopt;
    }

    verdict fit_properties(const question& asked) {
        const node here = asked.local.under("properties");
        const node there = asked.registered.under("properties");
        if (!there.value->is_object()) return equal(asked, {"properties"});

        for (const auto& each : there.value->items()) {
            const field_path path = asked.path.field(each.key());
            const node wanted = there.at(each.value());
            if (const json* const own = here.find(each.key())) {
                if (verdict found = fit_value(here.at(*own), wanted, path)) return found;
            } else if (fit_unnamed(asked, wanted, path, /*but_for=*/nullptr)) {
                return difference{path,
                                  "only the registered schema has this property, and the local one allows other "
                                  "values for it, as its additionalProperties is not false"};
            }
        }
        return std::nullopt;
    }

    verdict fit_other_properties(const question& asked) {
        const node here = asked.local.under("properties");
        const node there = asked.registered.under("properties");
        const node wanted = asked.registered.under("additionalProperties");
        if (here.value->is_object()) {
            for (const auto& each : here.value->items()) {
                work_.spend();
                if (there.find(each.key()) != nullptr) continue;
                if (verdict found = fit_value(here.at(each.value()), wanted, asked.path.field(each.key())))
                    return found;
            }
        }
        if (fit_unnamed(asked, wanted, asked.path, asked.registered.find("patternProperties")))
            return asked.no({"the local schema allows additional properties that the registered one does not"});
        return std::nullopt;
    }

    // The local schema's properties that it does not name. `but_for` has patterns to leave out.
    verdict fit_unnamed(const question& asked, const node& wanted, const field_path& path, const json* but_for) {
        const node patterns = asked.local.under("patternProperties");
        if (patterns.value->is_object()) {
            for (const auto& each : patterns.value->items()) {
                if (but_for != nullptr && but_for->contains(each.key())) continue;
                if (verdict found = fit_value(patterns.at(each.value()), wanted, path)) return found;
            }
        }
        return fit_value(asked.local.under("additionalProperties"), wanted, path);
    }

    verdict fit_items(const question& asked) {
        const auto is_tuple = [](const node& schema) {
            return schema.find("prefixItems") != nullptr || schema.under("items").value->is_array();
        };
        if (is_tuple(asked.local) || is_tuple(asked.registered))
            return equal(asked, {"prefixItems", "items", "additionalItems"});
        return fit_value(asked.local.under("items"), asked.registered.under("items"), asked.path.items());
    }

    verdict fit_all_parts(const question& asked) {
        for (const json& part : list_under(asked.registered, "allOf")) {
            if (verdict found = fit(asked.with_registered(asked.registered.at(part)))) return found;
        }
        return std::nullopt;
    }

    // Each kind of value may have a branch of its own.
    verdict fit_branches(const question& asked, const std::string& keyword) {
        for (kinds kind = 1; kind < all_kinds; kind *= 2) {
            if ((asked.among & kind) == 0) continue;
            if (verdict found = fit_a_branch({asked.local, asked.registered, kind, asked.path}, keyword)) return found;
        }
        return std::nullopt;
    }

    // As in Confluent's check, the branches of a oneOf are trusted to exclude each other, unless two of them fit.
    verdict fit_a_branch(const question& asked, const std::string& keyword) {
        verdict deepest =
            asked.no({"no branch of the registered ", keyword, " fits the local ", words_for(asked.among)});
        int fitting = 0;
        for (const json& branch : list_under(asked.registered, keyword)) {
            verdict found = fit(asked.with_registered(asked.registered.at(branch)));
            if (!found && keyword == "anyOf") return std::nullopt;
            if (!found) ++fitting;
            if (found && found->path.text().size() > deepest->path.text().size()) deepest = std::move(found);
        }
        if (fitting > 1) return asked.no({"several branches of the registered oneOf fit, where only one may"});
        return fitting == 1 ? std::nullopt : deepest;
    }

    static verdict lost(const question& asked, const node& schema, std::string_view side) {
        return asked.no({"the ", side, " $ref ", json_text(*schema.find("$ref")), " cannot be followed"});
    }

    static std::span<const json> list_under(const node& schema, const std::string& keyword) {
        const json* const list = schema.find(keyword);
        if (list == nullptr || !list->is_array()) return {};
        return list->get_ref<const json::array_t&>();
    }

    documents local_;
    documents registered_;
    work_limit work_;
    sameness same_{work_};
    std::set<key> assumed_;
    std::vector<key> assumptions_;  ///< The same, in order.
    std::map<key, difference> refuted_;
    int depth_ = 0;
};

}  // namespace kurier::detail::json_schema
