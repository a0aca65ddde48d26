#pragma once

#include <memory>
#include <utility>

#include <kurier/detail/requests/topic_creator.hpp>
#include <kurier/detail/util/compile_mode.hpp>

namespace kurier::detail {

KURIER_INLINE std::shared_ptr<topic_creation> make_topic_creator(new_topic topic) {
    return std::make_shared<topic_creator>(std::move(topic));
}

}  // namespace kurier::detail
