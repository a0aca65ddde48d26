#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include <kurier/detail/registry/avro_types.hpp>

// Readers take the registered schema for the one that the bytes were written in, and Avro's bytes have no tags. So
// Avro's rules for resolving schemas do not apply here: the layout itself must be the same.
namespace kurier::detail::avro {

inline std::string words_for(const type& given) {
    std::string words = given.kind;
    if (!given.name.empty()) words += " " + given.name;
    if (!given.size.empty()) words += " of " + given.size + " bytes";
    if (!given.logical.empty()) words += " as " + given.logical;
    return words;
}

/// An int is written just as the same long is.
inline bool widens(const type& local, const type& registered) {
    return local.kind == "int" && registered.kind == "long";
}

class comparison {
public:
    comparison(const schema_tree& local, const schema_tree& registered)
        : local_(local, "local"), registered_(registered, "registered") {}

    /// Throws `schema_misfit`.
    place_in_schema run() {
        const type& local = local_.root();
        const type* registered = &registered_.root();
        place_in_schema place;
        if (registered->kind == "union" && local.kind != "union") {
            const std::size_t branch = branch_for(local, *registered);
            place.union_branch = encode_index(branch);
            registered = registered->inner[branch];
        }

        add(local, *registered, field_path{}.field(local.name));
        while (!pairs_.empty()) {
            const auto next = pairs_.take();
            compare(*next.local, *next.registered, next.path);
        }
        return place;
    }

private:
    std::size_t branch_for(const type& local, const type& choice) const {
        if (local.kind == "bytes")
            refuse_fit({}, {"the schema \"bytes\" is written with no length, which the registered union needs"});
        std::optional<std::size_t> wider;
        for (std::size_t index = 0; index < choice.inner.size(); ++index) {
            const type& branch = registered_.resolve(*choice.inner[index]);
            if (branch.kind == local.kind && branch.name == local.name) return index;
            if (widens(local, branch)) wider = index;
        }
        if (!wider) refuse_fit({}, {"the registered union has no branch for ", words_for(local)});
        return *wider;
    }

    void add(const type& local, const type& registered, const field_path& path) {
        pairs_.add(local_.resolve(local), registered_.resolve(registered), path);
    }

    void compare(const type& local, const type& registered, const field_path& path) {
        const bool same_kind = local.kind == registered.kind || widens(local, registered);
        if (!same_kind || local.name != registered.name || local.size != registered.size ||
            local.logical != registered.logical)
            refuse_fit(path, {"it is ", words_for(local), " here, but ", words_for(registered), " in the registry"});

        compare_symbols(local, registered, path);
        compare_fields(local, registered, path);
        if (local.inner.size() > registered.inner.size()) {
            const type& lacking = local_.resolve(*local.inner[registered.inner.size()]);
            refuse_fit(path, {"the registered union ends before the branch ", words_for(lacking)});
        }
        for (std::size_t index = 0; index < local.inner.size(); ++index)
            add(*local.inner[index], *registered.inner[index], local.kind == "union" ? path : path.items());
    }

    static void compare_symbols(const type& local, const type& registered, const field_path& path) {
        const auto [here, there] = std::mismatch(local.symbols.begin(), local.symbols.end(), registered.symbols.begin(),
                                                 registered.symbols.end());
        if (here == local.symbols.end()) return;
        if (there == registered.symbols.end()) refuse_fit(path, {"the registered enum ends before the symbol ", *here});
        refuse_fit(path, {"the symbol ", *here, " would be read as ", *there});
    }

    void compare_fields(const type& local, const type& registered, const field_path& path) {
        for (std::size_t index = 0; index < local.fields.size(); ++index) {
            const type::field& here = local.fields[index];
            const field_path inside = path.field(here.name);
            if (index == registered.fields.size()) refuse_fit(inside, {"the registered record ends before this field"});

            const type::field& there = registered.fields[index];
            if (here.name != there.name)
                refuse_fit(inside, {"the registered record has ", there.name, " in its place"});
            add(*here.content, *there.content, inside);
        }
        if (registered.fields.size() > local.fields.size())
            refuse_fit(path.field(registered.fields[local.fields.size()].name),
                       {"only the registered record has this field, and its readers need bytes for it"});
    }

    schema local_;
    schema registered_;
    type_pairs<type> pairs_;
};

}  // namespace kurier::detail::avro
