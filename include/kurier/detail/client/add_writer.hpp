#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <utility>

#include <kurier/detail/delivery/ring_reader.hpp>
#include <kurier/writer_options.hpp>

namespace kurier::detail {

/// The size of a new writer's ring. Throws `config_error` if there is no room for it beside the others.
inline std::size_t ring_size(std::size_t wanted_bytes, std::size_t budget_bytes, std::size_t taken_bytes) {
    constexpr std::size_t least = 1024;
    constexpr std::size_t largest = std::size_t{1} << 30;
    const std::size_t left = budget_bytes / 2 - taken_bytes;
    const std::size_t least_by_default = std::min<std::size_t>(std::size_t{64} << 10, budget_bytes / 8);
    const std::size_t share = left / (2 * budget_bytes / std::max<std::size_t>(left, 1));  // A quarter, then ever less.
    const std::size_t by_default = std::bit_floor(std::clamp(share, least_by_default, std::size_t{4} << 20));
    if (wanted_bytes > largest) throw config_error{"a writer's ring has at most 1 GiB"};
    const std::size_t size = buffer_pool::block_size(std::max(wanted_bytes > 0 ? wanted_bytes : by_default, least));
    if (size <= left) return size;
    throw config_error{"no room for a writer's ring of " + std::to_string(size) +
                       " bytes: all rings together may take half of buffer.memory, and " + std::to_string(left) +
                       " bytes of that are left"};
}

/// Waits for a block of that size without the lock, and gives an empty one if none comes.
using wait_for_ring = std::function<buffer(std::size_t)>;

inline buffer take_ring(shared_state& shared, const writer_options& options, const wait_for_ring& wait) {
    locked state = shared.lock();
    state.blanks().give_back();
    state.intakes().release_finished();
    memory_budget& memory = state.memory();
    const std::size_t size = ring_size(options.ring_bytes, memory.budget_bytes(), memory.ring_bytes());
    memory.add_ring(size);
    buffer bytes = memory.acquire_ring(size);
    state.unlock();
    if (!bytes && wait) bytes = wait(size);
    if (bytes) return bytes;
    shared.lock().memory().remove_ring(size);
    throw boost::system::system_error{errc::buffer_full, "no room for a writer's ring"};
}

/// Takes a ring from the buffer, for the I/O side to read from now on. Throws `config_error`, or
/// `boost::system::system_error` with `errc::buffer_full` if records fill the buffer.
inline std::shared_ptr<writer_ring> add_writer(shared_state& shared, const writer_options& options, tick_clock clock,
                                               const wait_for_ring& wait = {}) {
    const config& settings = shared.settings();
    const std::size_t request_limit =
        settings.max_request_bytes - std::min(settings.max_request_bytes, batch_header_bytes);
    buffer taken = take_ring(shared, options, wait);
    locked state = shared.lock();
    buffer bytes = std::move(taken);           // If anything throws, it goes back under the lock.
    state.memory().remove_ring(bytes.size());  // Its reader counts it from here on.
    const std::span<std::byte> room{bytes.data(), bytes.size()};
    auto ring =
        std::make_shared<writer_ring>(room, shared.topic_settings().any_compressed() ? SIZE_MAX : request_limit);
    state.intakes().add(
        std::make_unique<ring_reader>(state, std::move(bytes), ring, std::move(clock), options.wake_when_idle));
    state.request_poll();
    state.unlock();
    std::memset(room.data(), 0, room.size());  // So that no record has to wait for a page.
    return ring;
}

}  // namespace kurier::detail
