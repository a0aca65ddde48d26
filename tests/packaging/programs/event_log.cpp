#include "event_log.hpp"

#include <boost/system/system_error.hpp>

#include <kurier/producer.hpp>

struct event_log::state {
    explicit state(const kurier::config& config) : producer{config} {}
    kurier::producer producer;
};

event_log::event_log(std::string_view bootstrap_servers) {
    kurier::config config;
    config.set("bootstrap.servers", bootstrap_servers);
    state_ = std::make_unique<state>(config);
}

event_log::~event_log() = default;

void event_log::write(std::string_view key, std::string_view value) {
    const kurier::error_code error = state_->producer.send({.topic = "events", .key = key, .value = value});
    if (error) throw boost::system::system_error{error};
}

void event_log::flush() {
    if (const kurier::error_code error = state_->producer.flush()) throw boost::system::system_error{error};
}
