#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <kurier/detail/buffer/incoming_record.hpp>
#include <kurier/detail/util/failure.hpp>
#include <kurier/detail/wire/topic_name.hpp>

namespace kurier::detail {

/// The outcome of a record that has no batch to tell it.
inline delivery lone_delivery(const failure& why, std::string_view topic, std::int32_t partition,
                              persistence state = persistence::not_written) noexcept {
    return delivery_access::make(text_of([&] { return std::string{topic.substr(0, longest_topic_name + 1)}; }),
                                 partition, state, why.cause ? why.cause : text_of([&] { return why.words(); }));
}

/// The same for one that was not accepted.
inline delivery lone_delivery(const failure& why, std::string_view topic, const incoming_record& record) noexcept {
    delivery outcome = lone_delivery(why, topic, record.partition);
    delivery_access::time(outcome) = timestamp{std::chrono::milliseconds{record.timestamp}};
    return outcome;
}

}  // namespace kurier::detail
