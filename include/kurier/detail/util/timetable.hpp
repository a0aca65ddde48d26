#pragma once

#include <boost/intrusive/set.hpp>
#include <cstddef>

#include <kurier/detail/util/intrusive.hpp>
#include <kurier/time.hpp>

namespace kurier::detail {

/// A base for what has a time at which it must be looked at.
class timed : public boost::intrusive::set_base_hook<unlinks_itself, boost::intrusive::optimize_size<true>> {
public:
    friend bool operator<(const timed& a, const timed& b) noexcept { return a.due_ < b.due_; }

private:
    friend class timetable;

    time_point due_ = never;
};

/// Gives out what is due, at a cost that does not grow with what is not. Ties come in the order of their entry.
class timetable {
public:
    /// Has `entry` come up at `when` at the latest.
    void add(timed& entry, time_point when) noexcept {
        if (when == never || (entry.is_linked() && entry.due_ <= when)) return;
        entry.unlink();
        entry.due_ = when;
        entries_.insert(entry);
    }

    time_point next() const noexcept { return entries_.empty() ? never : entries_.begin()->due_; }

    /// Visits the `most` entries that are due first.
    template <class Entry, class Visit>
    void each_of_first(std::size_t most, Visit visit) const noexcept {
        for (auto next = entries_.begin(); next != entries_.end() && most > 0; ++next, --most)
            visit(static_cast<const Entry&>(*next));
    }

    /// Null if nothing is due.
    template <class Entry>
    Entry* take_due(time_point now) noexcept {
        if (next() > now) return nullptr;
        timed& first = *entries_.begin();
        first.unlink();
        return static_cast<Entry*>(&first);
    }

private:
    boost::intrusive::multiset<timed, keeps_no_size> entries_;
};

}  // namespace kurier::detail
