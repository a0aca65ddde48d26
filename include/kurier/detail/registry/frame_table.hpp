#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/registry/schema_frame.hpp>
#include <kurier/detail/util/same_text.hpp>

namespace kurier::detail {

/// One schema's frame for each topic. Any thread may read it, with no lock, while one adds to it. Nothing is ever
/// changed or removed.
class frame_table {
public:
    frame_table() = default;
    frame_table(const frame_table&) = delete;
    frame_table& operator=(const frame_table&) = delete;

    ~frame_table() {
        for (const std::atomic<const entry*>& bucket : buckets_) {
            for (const entry* each = bucket.load(); each != nullptr;) delete std::exchange(each, each->next);
        }
    }

    /// Null if the topic has none yet.
    [[gnu::always_inline]] const schema_frame* find(std::string_view topic) const noexcept {
        const entry* const first = first_.load(std::memory_order_acquire);
        if (first != nullptr && same_text(first->topic, topic)) return &first->frame;
        return search(topic);
    }

    void add(std::string_view topic, schema_frame frame) {
        std::atomic<const entry*>& bucket = buckets_[bucket_of(topic)];
        const auto* const added = new entry{std::string{topic}, std::move(frame), bucket.load()};
        bucket.store(added);
        if (first_.load() == nullptr) first_.store(added);
    }

private:
    struct entry {
        std::string topic;
        schema_frame frame;
        const entry* next;
    };

    static constexpr std::size_t bucket_count = 1024;

    static std::size_t bucket_of(std::string_view topic) noexcept {
        return std::hash<std::string_view>{}(topic) % bucket_count;
    }

    const schema_frame* search(std::string_view topic) const noexcept {
        const entry* each = buckets_[bucket_of(topic)].load(std::memory_order_acquire);
        while (each != nullptr && !same_text(each->topic, topic)) each = each->next;
        return each != nullptr ? &each->frame : nullptr;
    }

    std::atomic<const entry*> first_{};  // Most schemas have one topic, which needs no hashing.
    std::array<std::atomic<const entry*>, bucket_count> buckets_{};
};

}  // namespace kurier::detail
