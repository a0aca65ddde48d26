#pragma once

// Lists that take no memory of their own, so that what must happen when memory has run out cannot fail.

#include <boost/intrusive/list.hpp>

namespace kurier::detail {

using unlinks_itself = boost::intrusive::link_mode<boost::intrusive::auto_unlink>;
using keeps_no_size = boost::intrusive::constant_time_size<false>;

using unlinking_hook = boost::intrusive::list_member_hook<unlinks_itself>;

template <class T, unlinking_hook T::*Hook>
using unlinking_list = boost::intrusive::list<T, boost::intrusive::member_hook<T, unlinking_hook, Hook>, keeps_no_size>;

}  // namespace kurier::detail
