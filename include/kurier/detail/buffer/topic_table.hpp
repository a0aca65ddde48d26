#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/topic_state.hpp>

namespace kurier::detail {

/// The topics in use, and which of them the cluster must be asked about. Under the lock.
class topic_table {
public:
    /// How many topics without metadata may hold records at once.
    static constexpr std::size_t most_staging = 20'000;
    /// How many are remembered once nothing waits for them, so that the next send finds a backoff under way.
    static constexpr std::size_t most_abandoned = 1'000;

    [[gnu::always_inline]] topic_state* find(std::string_view name) noexcept {
        if (last_ != nullptr && same_text(last_->name, name)) [[likely]]
            return last_;
        return look_up(name);
    }

    topic_state& add(std::string_view name) {
        auto made = std::make_unique<topic_state>();
        topic_state& topic = *made;
        topic.shared_name = share(std::string{name});
        topic.name = *topic.shared_name;
        topic.staging.topic = &topic;
        all_.emplace(topic.name, std::move(made));
        list(topic, listing::fresh);
        return topic;
    }

    void erase(topic_state& topic) noexcept {
        list(topic, listing::none);
        last_ = nullptr;
        all_.erase(all_.find(topic.name));
    }

    std::size_t size() const noexcept { return all_.size(); }

    /// `visit` may erase the topic that it is given.
    template <class Visit>
    void each(Visit visit) const {
        for (auto next = all_.begin(); next != all_.end();) visit(*(next++)->second);
    }

    /// The oldest topic that nobody has been told of yet, or null.
    topic_state* take_fresh() noexcept {
        if (fresh_.empty()) return nullptr;
        topic_state& topic = fresh_.front();
        list(topic, listing::none);
        review(topic);
        return &topic;
    }

    /// Has the topic asked about again. True if that is news.
    bool want(topic_state& topic) noexcept {
        if (topic.listed == listing::fresh || topic.listed == listing::wanted) return false;
        list(topic, listing::wanted);
        return true;
    }

    /// The cluster has described it.
    void on_described(topic_state& topic) noexcept {
        if (topic.listed != listing::fresh) list(topic, listing::none);
    }

    /// A topic without metadata is wanted for as long as something waits for it.
    void review(topic_state& topic) noexcept {
        if (topic.partition_count == 0 && topic.listed != listing::fresh)
            list(topic, topic.waited_for() ? listing::wanted : unwanted(topic));
    }

    bool any_wanted() const noexcept { return !wanted_.empty(); }

    /// The wanted topics that something still waits for. They stay wanted until they are described.
    std::vector<shared_text> wanted() {
        std::vector<shared_text> names;
        for (auto next = wanted_.begin(); next != wanted_.end();) {
            topic_state& topic = *next++;
            if (topic.waited_for()) {
                names.push_back(topic.shared_name);
            } else {
                list(topic, unwanted(topic));
            }
        }
        return names;
    }

    /// The oldest abandoned topic if there are too many, or null.
    topic_state* surplus() noexcept { return abandoned_count_ > most_abandoned ? &abandoned_.front() : nullptr; }

    /// For a new sender, which knows none of them.
    void refresh_all() noexcept {
        each([this](topic_state& topic) { list(topic, listing::fresh); });
    }

private:
    using listing = topic_state::listing;

    [[gnu::noinline]] topic_state* look_up(std::string_view name) noexcept {
        const auto found = name.size() > longest_topic_name ? all_.end() : all_.find(name);
        return found == all_.end() ? nullptr : last_ = found->second.get();
    }

    static listing unwanted(const topic_state& topic) noexcept {
        return topic.ever_described() ? listing::none : listing::abandoned;
    }

    void list(topic_state& topic, listing where) noexcept {
        if (topic.listed == where) return;
        if (std::exchange(topic.listed, where) == listing::abandoned) --abandoned_count_;
        topic.in_list.unlink();
        if (where == listing::fresh) fresh_.push_back(topic);
        if (where == listing::wanted) wanted_.push_back(topic);
        if (where == listing::abandoned) {
            abandoned_.push_back(topic);
            ++abandoned_count_;
        }
    }

    topic_state* last_ = nullptr;
    std::unordered_map<std::string_view, std::unique_ptr<topic_state>> all_;
    unlinking_list<topic_state, &topic_state::in_list> fresh_;
    unlinking_list<topic_state, &topic_state::in_list> wanted_;
    unlinking_list<topic_state, &topic_state::in_list> abandoned_;
    std::size_t abandoned_count_ = 0;
};

}  // namespace kurier::detail
