#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/metrics/catalogue.hpp>

namespace kurier::detail::metrics {

/// Gathers samples by metric, since the format wants each metric described once and its samples together.
class prometheus_page {
public:
    void add(const producer_stats& stats) {
        const std::string client = client_label(stats);
        add("kurier_", client, readings_of(stats));
        add("kurier_", client, stats.request_latency);
        for (const broker_stats& each : stats.brokers) {
            const std::string labels = client + ",broker=\"" + number_text(each.broker.id) + '"';
            add("kurier_broker_", labels, readings_of(each));
            add("kurier_broker_", labels, each.request_latency);
            add("kurier_broker_", labels, each.state);
        }
        for (const bootstrap_stats& each : stats.bootstrap_servers) {
            const std::string labels = client + ",address=" + in_quotes(to_string(each.address), format::prometheus);
            add("kurier_bootstrap_", labels, readings_of(each));
            add("kurier_bootstrap_", labels, each.state);
        }
        for (const topic_stats& each : stats.topics)
            add("kurier_topic_", client + ",topic=" + in_quotes(each.topic, format::prometheus), readings_of(each));
    }

    void add(const spool_stats& stats) {
        add(stats.producer);
        add("kurier_spool_", client_label(stats.producer), readings_of(stats));
    }

    std::string text() const {
        std::string page;
        for (const auto& entry : metrics_) page += entry.second;
        return page;
    }

private:
    static std::string client_label(const producer_stats& stats) {
        return "client_id=" + in_quotes(stats.client_id, format::prometheus);
    }

    void add(std::string_view prefix, const std::string& labels, const std::vector<reading>& readings) {
        for (const reading& each : readings) {
            const bool counter = each.type == kind::counter;
            const std::string name = std::string{prefix}.append(each.name).append(counter ? "_total" : "");
            sample(lines_of(name, counter ? "counter" : "gauge", each.help), name, labels, each.value);
        }
    }

    void add(std::string_view prefix, const std::string& labels, const latency_stats& latency) {
        const std::string name = std::string{prefix}.append(latency_name);
        std::string& lines = lines_of(name, "summary", "From a Produce request's write to its reply.");
        for (const quantile& each : quantiles) {
            sample(lines, name, labels + ",quantile=" + in_quotes(each.fraction, format::prometheus),
                   latency.count > 0 ? seconds_text(latency.*each.value) : "NaN");
        }
        sample(lines, name + "_sum", labels, seconds_text(latency.total));
        sample(lines, name + "_count", labels, number_text(latency.count));
    }

    void add(std::string_view prefix, const std::string& labels, connection_state state) {
        const std::string name = std::string{prefix}.append(state_name);
        std::string& lines =
            lines_of(name, "gauge", "1 for the state that the connection is in, and 0 for the others.");
        for (const connection_state each : connection_states)
            sample(lines, name, labels + ",state=" + in_quotes(to_string(each), format::prometheus),
                   each == state ? "1" : "0");
    }

    std::string& lines_of(const std::string& name, std::string_view type, std::string_view help) {
        std::string& lines = metrics_[name];
        if (lines.empty()) {
            lines.append("# HELP ").append(name).append(" ").append(help).append("\n");
            lines.append("# TYPE ").append(name).append(" ").append(type).append("\n");
        }
        return lines;
    }

    static void sample(std::string& lines, std::string_view name, std::string_view labels, std::string_view value) {
        lines.append(name).append("{").append(labels).append("} ").append(value).append("\n");
    }

    std::map<std::string, std::string> metrics_;
};

}  // namespace kurier::detail::metrics
