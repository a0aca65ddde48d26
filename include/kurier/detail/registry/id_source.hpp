#pragma once

#include <functional>
#include <string>

#include <kurier/detail/registry/schema_frame.hpp>
#include <kurier/detail/util/failure.hpp>

namespace kurier::detail {

struct id_answer {
    schema_frame frame{};
    failure failed{};
    bool temporary = false;  ///< Records should wait for another try.
};

/// Asks a registry about one schema.
class id_source {
public:
    using receiver = std::function<void(id_answer)>;

    virtual ~id_source() = default;

    /// It does not wait. Unless it throws, some thread calls `receive` once, or never if this is destroyed first.
    virtual void ask(const std::string& topic, receiver receive) = 0;

    /// Gives up what is under way, and asks no more.
    virtual void stop() noexcept {}
};

}  // namespace kurier::detail
