#pragma once

#include <boost/assert.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include <kurier/detail/buffer/poll_schedule.hpp>
#include <kurier/detail/buffer/topic_state.hpp>
#include <kurier/detail/wire/topic_name.hpp>

namespace kurier::detail {

/// The topics in use, and which of them the cluster must be asked about.
class topic_table {
    using topics_by_age = unlinking_list<topic_state, &topic_state::in_table>;

public:
    /// How many topics without metadata may hold records at once.
    static constexpr std::size_t most_staging = 20'000;
    /// How many are remembered once nothing waits for them, so that the next send finds a backoff under way. As many
    /// again may be remembered as `given_up`.
    static constexpr std::size_t most_unused = 1'000;

    topic_table(last_topic& last, poll_schedule& polls, const topic_settings_table& settings) noexcept
        : last_(last), polls_(polls), settings_(settings) {}

    topic_state* find(std::string_view name) noexcept {
        if (topic_head* const same = last_.named(name)) return static_cast<topic_state*>(same);
        const auto found = name.size() > longest_topic_name ? all_.end() : all_.find(name);
        if (found == all_.end()) return nullptr;
        last_.set(found->second.get());
        return found->second.get();
    }

    topic_state& add(std::string_view name, time_point now) {
        auto made = std::make_unique<topic_state>();
        topic_state& topic = *made;
        topic.shared_name = share(std::string{name});
        topic.own_name = name;
        topic.name = topic.own_name;
        topic.staging.topic = &topic;
        topic.settings = &settings_.of(name);
        topic.batch_limit = topic.settings->batch_limit;
        topic.partitioner = topic.settings->partitioner;
        topic.ignores_keys = topic.settings->ignores_keys;
        topic.last_used = now;
        all_.emplace(topic.name, std::move(made));
        topic.serial = ++added_;
        by_age_.push_back(topic);
        list(topic, listing::fresh);
        polls_.request_poll();
        return topic;
    }

    void erase(topic_state& topic) noexcept {
        BOOST_ASSERT(!topic.waited_for());
        list(topic, listing::none);
        last_.set(nullptr);
        for (walk& each : walks_) each.pass(topic);
        all_.erase(all_.find(topic.name));
    }

    std::size_t size() const noexcept { return all_.size(); }

    /// Goes through the topics that there are at its start, oldest first. Topics may come and go meanwhile.
    class walk {
    public:
        explicit walk(topic_table& table) noexcept
            : next_(table.by_age_.begin()), end_(table.by_age_.end()), last_serial_(table.added_) {
            table.walks_.push_back(*this);
        }

        walk(const walk&) = delete;
        walk& operator=(const walk&) = delete;

        /// Null at the end.
        topic_state* next() noexcept {
            if (next_ == end_ || next_->serial > last_serial_) return nullptr;
            return &*next_++;
        }

    private:
        friend class topic_table;

        void pass(const topic_state& leaving) noexcept {
            if (next_ != end_ && &*next_ == &leaving) ++next_;
        }

        topics_by_age::iterator next_;
        topics_by_age::iterator end_;
        std::uint64_t last_serial_;
        unlinking_hook in_table_;
    };

    /// The oldest topic that nobody has been told of yet, or null.
    topic_state* take_fresh() noexcept {
        if (fresh_.empty()) return nullptr;
        topic_state& topic = fresh_.front();
        list(topic, listing::none);
        review(topic);
        return &topic;
    }

    /// Has the cluster asked about the topic again.
    void ask_about(topic_state& topic) noexcept {
        if (topic.listed == listing::fresh || topic.listed == listing::wanted) return;
        list(topic, listing::wanted);
        polls_.request_poll();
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

    /// Whatever was said of it before counts no more, as when it has been created.
    void forget_absence(topic_state& topic) noexcept {
        topic.absent = {};
        topic.given_up = {};
        review(topic);
    }

    bool any_wanted() const noexcept { return !wanted_.empty(); }
    bool any_missing() const noexcept { return !missing_.empty(); }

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

    /// Those whose records are refused until they appear, which only asking can tell.
    std::vector<shared_text> missing() const {
        std::vector<shared_text> names;
        for (const topic_state& topic : missing_) names.push_back(topic.shared_name);
        return names;
    }

    /// Those of them that have refused a record since the last call.
    std::vector<shared_text> take_missing_in_use() {
        std::vector<shared_text> names;
        for (topic_state& topic : missing_) {
            if (std::exchange(topic.has_refused, false)) names.push_back(topic.shared_name);
        }
        return names;
    }

    /// The oldest unused or missing topic if there are too many, or null.
    topic_state* surplus() noexcept {
        if (missing_count_ > most_unused) return &missing_.front();
        return unused_count_ > most_unused ? &unused_.front() : nullptr;
    }

    /// For a new sender, which has not been told of it.
    void make_fresh(topic_state& topic) noexcept { list(topic, listing::fresh); }

    /// The topics that have metadata now, and whose staged records are still to move to their partitions.
    using unstaging_list = unlinking_list<topic_state, &topic_state::unstaging>;
    unstaging_list& unstaging() noexcept { return unstaging_; }

private:
    using listing = topic_state::listing;

    static listing unwanted(const topic_state& topic) noexcept {
        if (topic.given_up) return listing::missing;
        return topic.ever_described() ? listing::none : listing::unused;
    }

    void list(topic_state& topic, listing where) noexcept {
        if (topic.listed == where) return;
        if (topic.listed == listing::unused) --unused_count_;
        if (topic.listed == listing::missing) --missing_count_;
        topic.listed = where;
        topic.in_list.unlink();
        if (where == listing::fresh) fresh_.push_back(topic);
        if (where == listing::wanted) wanted_.push_back(topic);
        if (where == listing::unused) {
            unused_.push_back(topic);
            ++unused_count_;
        }
        if (where == listing::missing) {
            missing_.push_back(topic);
            ++missing_count_;
        }
    }

    last_topic& last_;
    poll_schedule& polls_;
    const topic_settings_table& settings_;
    std::unordered_map<std::string_view, std::unique_ptr<topic_state>> all_;
    topics_by_age by_age_;
    std::uint64_t added_ = 0;
    unlinking_list<walk, &walk::in_table_> walks_;
    unlinking_list<topic_state, &topic_state::in_list> fresh_;
    unlinking_list<topic_state, &topic_state::in_list> wanted_;
    unlinking_list<topic_state, &topic_state::in_list> unused_;
    std::size_t unused_count_ = 0;
    unlinking_list<topic_state, &topic_state::in_list> missing_;
    std::size_t missing_count_ = 0;
    unstaging_list unstaging_;
};

}  // namespace kurier::detail
