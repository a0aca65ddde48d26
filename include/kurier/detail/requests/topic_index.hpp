#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

namespace kurier::detail {

/// Topics by name. Copies share all that they do not change, so one more topic costs a snapshot little, however many
/// it has.
template <class Topic>
class topic_index {
public:
    const Topic* find(std::string_view name) const noexcept {
        const std::shared_ptr<bucket>& topics = buckets_[number_of(name)];
        if (!topics) return nullptr;
        const auto found = place_of(*topics, name);
        return found != topics->end() && (*found)->name == name ? found->get() : nullptr;
    }

    /// Adds the topics, each in place of any that has its name.
    void put(std::vector<Topic> topics) {
        std::array<bool, bucket_count> own{};
        for (Topic& topic : topics) {
            const std::size_t number = number_of(topic.name);
            std::shared_ptr<bucket>& into = buckets_[number];
            if (!std::exchange(own[number], true)) into = std::make_shared<bucket>(into ? *into : bucket{});
            auto place = place_of(*into, topic.name);
            if (place == into->end() || (*place)->name != topic.name) place = into->emplace(place);
            *place = std::make_shared<const Topic>(std::move(topic));
        }
    }

    void erase_if(const std::function<bool(const Topic&)>& unwanted) {
        const auto goes = [&](const std::shared_ptr<const Topic>& topic) { return unwanted(*topic); };
        for (std::shared_ptr<bucket>& topics : buckets_) {
            if (!topics || std::none_of(topics->begin(), topics->end(), goes)) continue;
            topics = std::make_shared<bucket>(*topics);
            std::erase_if(*topics, goes);
        }
    }

    std::vector<const Topic*> in_name_order() const {
        std::vector<const Topic*> all;
        for (const std::shared_ptr<bucket>& topics : buckets_) {
            if (!topics) continue;
            for (const std::shared_ptr<const Topic>& topic : *topics) all.push_back(topic.get());
        }
        std::sort(all.begin(), all.end(), [](const Topic* a, const Topic* b) { return a->name < b->name; });
        return all;
    }

private:
    using bucket = std::vector<std::shared_ptr<const Topic>>;  // In order of name.

    static constexpr std::size_t bucket_count = 128;

    static std::size_t number_of(std::string_view name) noexcept {
        return std::hash<std::string_view>{}(name) % bucket_count;
    }

    static typename bucket::iterator place_of(bucket& topics, std::string_view name) noexcept {
        return std::partition_point(topics.begin(), topics.end(), [&](const auto& each) { return each->name < name; });
    }

    std::array<std::shared_ptr<bucket>, bucket_count> buckets_;
};

}  // namespace kurier::detail
