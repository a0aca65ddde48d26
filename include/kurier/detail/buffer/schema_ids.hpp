#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/util/poll_context.hpp>
#include <kurier/detail/wire/id_set.hpp>
#include <kurier/detail/wire/primitives.hpp>

namespace kurier::detail {

class locked;
class shared_state;
struct topic_state;

/// How a call of `resolve_schemas` stands. It belongs to whoever holds the lock.
struct schema_call {
    id_set awaited = 0;
    failure refused{};
    shared_text last_error{};

    std::optional<failure> result() const noexcept {
        return refused || awaited == 0 ? std::optional{refused} : std::nullopt;
    }
};

/// Gets the ids that staged records lack. The core knows only this, so a program with no serializer for a schema
/// registry compiles none of it.
class schema_ids {
public:
    virtual ~schema_ids() = default;

    /// A record that lacks these is about to be staged. Returns those that are not known yet, which will be asked for.
    /// It may throw `std::bad_alloc`, as may the next two.
    virtual id_set await(locked& state, topic_state& topic, id_set lacked) = 0;

    /// A staged record's payload, with the ids that it has lacked and that are known now.
    virtual std::string with_ids(std::string_view topic, byte_span payload, id_set lacked) const = 0;

    virtual std::shared_ptr<const schema_call> resolve(locked& state, std::string_view topic, id_set which) = 0;

    /// For the I/O side, which does not hold the lock. Takes in answers, and asks what is due.
    virtual void poll(shared_state& shared, poll_context& timing) noexcept = 0;

    /// Whether some id is being waited for.
    virtual bool busy() const noexcept = 0;

    /// The producer has closed.
    virtual void stop() noexcept = 0;
};

}  // namespace kurier::detail
