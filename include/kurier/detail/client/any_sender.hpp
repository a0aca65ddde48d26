#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <kurier/detail/client/any_accumulator.hpp>
#include <kurier/detail/client/call_request.hpp>
#include <kurier/metadata.hpp>
#include <kurier/network.hpp>
#include <kurier/sasl.hpp>

namespace kurier::detail {

class sender_core;

/// How a sender reaches into its accumulator.
struct accumulator_access {
    template <class Accumulator>
    static auto& appender(Accumulator& of) noexcept {
        return of.appender_;
    }
};

/// Hides a `sender_core`. `kurier::sender` has the contracts.
class any_sender {
public:
    any_sender(any_accumulator& records, network& net, std::unique_ptr<sasl_mechanism> mechanism,
               std::function<void()> wake, std::uint64_t seed);
    any_sender(const any_sender&) = delete;
    any_sender& operator=(const any_sender&) = delete;
    ~any_sender();

    void use_clock(std::function<time_point()> clock) noexcept;
    time_point poll(instant now) noexcept;
    void on_connected(connection_id id) noexcept;
    void on_written(connection_id id, time_point now) noexcept;
    void on_received(connection_id id, std::span<const std::byte> bytes, time_point now) noexcept;
    void on_disconnected(connection_id id, error_code error, std::string_view cause, time_point now) noexcept;
    bool closed() const noexcept;

    kurier::metadata& metadata() noexcept;
    std::string last_cause();
    void submit(call_request request, time_point deadline, std::function<void(error_code)> done);
    error_code begin_transaction() noexcept;
    void abort() noexcept;

private:
    const std::unique_ptr<sender_core> core_;
};

}  // namespace kurier::detail
