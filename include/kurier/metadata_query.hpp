#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kurier {

/// What to ask a broker for.
struct metadata_query {
    std::optional<std::vector<std::string>> topics{};  ///< Unset: all of them.
    bool partial = false;                              ///< Only the topics that are new.
};

}  // namespace kurier
