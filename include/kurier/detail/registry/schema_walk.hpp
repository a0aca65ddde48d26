#pragma once

#include <cstddef>
#include <deque>
#include <initializer_list>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/config/text.hpp>
#include <kurier/detail/registry/local_schema.hpp>
#include <kurier/detail/util/failure.hpp>

// What the formats share in going through a local schema and a registered one side by side.
namespace kurier::detail {

/// The way to a field, such as `Order.lines[].price`. A long one loses its start.
class field_path {
public:
    field_path field(std::string_view name) const { return with(text_.empty() ? "" : ".", name); }
    field_path items() const { return with("", "[]"); }

    const std::string& text() const noexcept { return text_; }

private:
    field_path with(std::string_view separator, std::string_view step) const {
        constexpr std::size_t longest = 200;
        field_path longer;
        longer.text_ = settings::join({text_, separator, printable(step)});
        if (longer.text_.size() > longest) longer.text_.replace(0, longer.text_.size() - longest, "...");
        return longer;
    }

    std::string text_;
};

[[noreturn]] inline void refuse_fit(const field_path& path, std::initializer_list<std::string_view> words) {
    const std::string place = path.text().empty() ? "" : path.text() + ": ";
    throw schema_misfit{place + printable(settings::join(words))};
}

/// "the registered schema", or one of its references.
inline std::string document_words(std::string_view side, std::string_view reference) {
    return settings::join({"the ", side, " schema", reference.empty() ? "" : "'s reference ", reference});
}

/// The pairs of types that are still to be compared. Each comes up once, by its shortest path, so types may be
/// recursive.
template <class Type>
class type_pairs {
public:
    struct entry {
        const Type* local = nullptr;
        const Type* registered = nullptr;
        field_path path{};
    };

    void add(const Type& local, const Type& registered, const field_path& path) {
        constexpr std::size_t most = 200'000;
        if (!seen_.emplace(&local, &registered).second) return;
        if (seen_.size() > most) refuse_fit({}, {"the schemas are too large to compare"});
        left_.push_back({&local, &registered, path});
    }

    bool empty() const noexcept { return left_.empty(); }

    entry take() {
        entry first = std::move(left_.front());
        left_.pop_front();
        return first;
    }

private:
    std::set<std::pair<const Type*, const Type*>> seen_;
    std::deque<entry> left_;
};

/// As Avro writes a union's branch, and Confluent a message's index: a zigzag varint.
inline std::string encode_index(std::size_t index) {
    std::string bytes;
    std::size_t rest = index * 2;
    for (; rest >= 0x80; rest >>= 7U) bytes += static_cast<char>(rest | 0x80U);
    bytes += static_cast<char>(rest);
    return bytes;
}

}  // namespace kurier::detail
