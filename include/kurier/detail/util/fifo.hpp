#pragma once

#include <boost/intrusive/slist.hpp>

namespace kurier::detail {

/// A queue that takes no memory of its own.
using fifo_hook = boost::intrusive::slist_member_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;

template <class T, fifo_hook T::*Hook>
using fifo =
    boost::intrusive::slist<T, boost::intrusive::member_hook<T, fifo_hook, Hook>, boost::intrusive::cache_last<true>>;

}  // namespace kurier::detail
