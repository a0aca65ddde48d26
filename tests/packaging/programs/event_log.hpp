#pragma once

#include <memory>
#include <string_view>

/// All that the rest of a project sees of Kafka.
class event_log {
public:
    explicit event_log(std::string_view bootstrap_servers);
    ~event_log();

    void write(std::string_view key, std::string_view value);
    void flush();

private:
    struct state;
    std::unique_ptr<state> state_;
};
