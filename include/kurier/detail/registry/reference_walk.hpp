#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <kurier/detail/registry/local_schema.hpp>
#include <kurier/detail/registry/registry_client.hpp>

namespace kurier::detail {

/// Fetches the texts of all that a schema refers to. As in Java, the first schema to have a name keeps it.
class reference_walk {
public:
    static constexpr std::size_t most_schemas = 1000;
    static constexpr std::size_t most_depth = 100;
    static constexpr std::size_t most_bytes = std::size_t{64} << 20;

    /// Throws `lookup_error`.
    static schema_tree tree_of(registry_client& client, const std::string& subject, std::string text,
                               const std::vector<schema_reference>& references) {
        reference_walk walk{client, subject};
        walk.add(subject, references, 0);
        return {std::move(text), std::move(walk.found_)};
    }

private:
    reference_walk(registry_client& client, const std::string& subject) : client_(client), subject_(subject) {}

    /// A subject such as ":.test:orders" has a context, which holds for what it refers to.
    static std::string in_context_of(const std::string& parent, const std::string& subject) {
        if (!parent.starts_with(":.") || subject.starts_with(":.")) return subject;
        return parent.substr(0, parent.find(':', 1) + 1) + subject;
    }

    void add(const std::string& parent, const std::vector<schema_reference>& references, std::size_t depth) {
        for (const schema_reference& each : references) {
            if (!names_.insert(each.name).second) continue;
            require(names_.size() <= most_schemas, "1000 schemas");
            require(depth < most_depth, "100 levels of schemas");
            const std::string subject = in_context_of(parent, each.subject);
            registered_schema schema = client_.version(subject, each.version);
            bytes_ += schema.text.size();
            require(bytes_ <= most_bytes, "64 MiB of schemas");
            add(subject, schema.references, depth + 1);
            found_.push_back({each.name, std::move(schema.text)});
        }
    }

    void require(bool within, const char* limit) const {
        if (within) return;
        throw lookup_error{errc::schema_registry_failed, client_.of_subject("the schema", subject_) + " in " +
                                                             client_.name() + " refers to more than " + limit};
    }

    registry_client& client_;
    const std::string& subject_;
    std::set<std::string> names_;
    std::vector<schema_tree::named_text> found_;
    std::size_t bytes_ = 0;
};

}  // namespace kurier::detail
