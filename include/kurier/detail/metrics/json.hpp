#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/metrics/catalogue.hpp>

namespace kurier::detail::metrics {

class json_object {
public:
    /// `value` is JSON already.
    json_object& add(std::string_view name, std::string_view value) {
        members_.append(members_.empty() ? "\"" : ",\"").append(name).append("\":").append(value);
        return *this;
    }

    json_object& add_text(std::string_view name, std::string_view text) {
        return add(name, in_quotes(text, format::json));
    }

    json_object& add(const std::vector<reading>& readings) {
        for (const reading& each : readings) add(each.name, each.value);
        return *this;
    }

    json_object& add(const latency_stats& latency) {
        json_object inner;
        inner.add("count", number_text(latency.count)).add("sum", seconds_text(latency.total));
        for (const quantile& each : quantiles)
            inner.add(each.json_name, latency.count > 0 ? seconds_text(latency.*each.value) : "null");
        return add(latency_name, inner.text());
    }

    std::string text() const { return '{' + members_ + '}'; }

private:
    std::string members_;
};

inline std::string json_of(const broker_stats& stats) {
    json_object out;
    out.add("id", number_text(stats.broker.id)).add_text("host", stats.broker.host);
    out.add("port", number_text(stats.broker.port)).add_text(state_name, to_string(stats.state));
    return out.add(readings_of(stats)).add(stats.request_latency).text();
}

inline std::string json_of(const bootstrap_stats& stats) {
    json_object out;
    out.add_text("host", stats.address.host).add("port", number_text(stats.address.port));
    return out.add_text(state_name, to_string(stats.state)).add(readings_of(stats)).text();
}

inline std::string json_of(const topic_stats& stats) {
    return json_object{}.add_text("topic", stats.topic).add(readings_of(stats)).text();
}

template <class Stats>
std::string json_of(const std::vector<Stats>& all) {
    std::string items;
    for (const Stats& each : all) items.append(items.empty() ? "" : ",").append(json_of(each));
    return '[' + items + ']';
}

inline json_object object_of(const producer_stats& stats) {
    json_object out;
    out.add_text("client_id", stats.client_id).add(readings_of(stats)).add(stats.request_latency);
    out.add("brokers", json_of(stats.brokers)).add("topics", json_of(stats.topics));
    out.add("bootstrap_servers", json_of(stats.bootstrap_servers));
    return out;
}

inline std::string json_of(const producer_stats& stats) { return object_of(stats).text(); }

inline std::string json_of(const spool_stats& stats) {
    const std::string own = json_object{}.add(readings_of(stats)).text();
    return object_of(stats.producer).add("spool", own).text();
}

}  // namespace kurier::detail::metrics
