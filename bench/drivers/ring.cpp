// The floor of a send call: it copies into a ring that another core reads, and publishes. It is no producer.

#include <cstring>

#include "call_meter.hpp"

namespace {

class ring {
public:
    void add(std::string_view key, std::string_view value) {
        char* const slot = &bytes_[added_ % slots * slot_bytes];
        std::memcpy(slot, key.data(), key.size());
        std::memcpy(slot + key.size(), value.data(), value.size());
        head_.store(++added_, std::memory_order_release);
    }

    void flush() const {
        while (tail_ < added_) std::this_thread::yield();
    }

    /// Reads each line that was written, which takes it from the writer's core.
    void read() {
        const std::size_t head = head_.load(std::memory_order_acquire);
        for (std::size_t next = tail_; next < head; ++next) {
            const char* const slot = &bytes_[next % slots * slot_bytes];
            if (slot[0] != 0 && slot[64] != 0) bench::acknowledge();
        }
        tail_ = head;
    }

private:
    static constexpr std::size_t slots = std::size_t{1} << 15;
    static constexpr std::size_t slot_bytes = 128;

    alignas(128) std::vector<char> bytes_ = std::vector<char>(slots * slot_bytes, 1);
    alignas(128) std::size_t added_ = 0;
    alignas(128) std::atomic<std::size_t> head_{0};
    alignas(128) std::atomic<std::size_t> tail_{0};
};

void drive(const bench::arguments& args) {
    if (args.number("size") != 100) throw std::invalid_argument{"the ring's slots are made for values of 100 bytes"};
    ring records;
    const std::jthread reader{[&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds{200})) records.read();
    }};
    const auto send = [&](std::string_view, std::string_view key, std::string_view value) { records.add(key, value); };
    bench::measure_calls(args, send, [&] { records.flush(); });
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive); }
