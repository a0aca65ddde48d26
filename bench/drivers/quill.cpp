// quill, a logger that is built for the cheapest call, takes each key and value into a queue as large as a writer's
// ring. It is no producer: its own thread formats them, and counts them.

#include <quill/Backend.h>
#include <quill/Frontend.h>
#include <quill/LogMacros.h>
#include <quill/Logger.h>
#include <quill/sinks/Sink.h>

#include "call_meter.hpp"

namespace {

struct options : quill::FrontendOptions {
    static constexpr quill::QueueType queue_type = quill::QueueType::BoundedBlocking;
    static constexpr std::size_t initial_queue_capacity = std::size_t{4} << 20;
};

using frontend = quill::FrontendImpl<options>;

class counting_sink final : public quill::Sink {
    void write_log(const quill::MacroMetadata* /*metadata*/, std::uint64_t /*time*/, std::string_view /*thread_id*/,
                   std::string_view /*thread_name*/, const std::string& /*process_id*/, std::string_view /*logger*/,
                   quill::LogLevel /*level*/, std::string_view /*level_name*/, std::string_view /*level_code*/,
                   const std::vector<std::pair<std::string, std::string>>* /*named*/, std::string_view /*message*/,
                   std::string_view /*line*/) override {
        bench::acknowledge();
    }

    void flush_sink() override {}
};

void drive(const bench::arguments& args) {
    quill::BackendOptions backend;
    backend.check_printable_char = {};
    backend.error_notifier = [](const std::string& /*that_a_call_had_to_wait*/) {};
    quill::Backend::start(backend);
    quill::PatternFormatterOptions pattern{"%(message)"};
    pattern.add_metadata_to_multi_line_logs = false;
    auto* const logger =
        frontend::create_or_get_logger("bench", frontend::create_or_get_sink<counting_sink>("count"), pattern);
    frontend::preallocate();
    const auto send = [&](std::string_view, std::string_view key, std::string_view value) {
        LOG_INFO(logger, "{} {}", key, value);
    };
    bench::measure_calls(args, send, [&] { logger->flush_log(); });
}

}  // namespace

int main(int count, char** words) { return bench::guarded_main(count, words, drive); }
