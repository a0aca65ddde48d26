#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include <kurier/detail/config/text.hpp>

// The settings of Kafka's other clients that have no field here.
namespace kurier::detail::settings {

enum class treatment : std::uint8_t {
    implied,  ///< Accepted in silence, as kurier finds it out by itself.
    noted,    ///< Accepted with a note: doing without it neither weakens security nor moves records.
    refused,
};

/// The lists are words between spaces. A name that ends in '*' stands for all that begin so.
struct foreign_group {
    treatment verdict = treatment::noted;
    std::string_view reason{};
    std::string_view harmless_values{};  ///< If given, `verdict` is for these, and other values are refused.
    std::string_view java_names{};       ///< Java's, whether or not librdkafka has them too.
    std::string_view librdkafka_names{};
};

inline constexpr foreign_group foreign_groups[] = {
    {.reason = "it is for consumers or admin clients",
     .java_names = "auto.commit.interval.ms auto.offset.reset bootstrap.controllers check.crcs default.api.timeout.ms "
                   "enable.auto.commit exclude.internal.topics fetch.max.bytes fetch.max.wait.ms fetch.min.bytes "
                   "group.id group.instance.id group.protocol group.remote.assignor heartbeat.interval.ms "
                   "internal.throw.on.fetch.stable.offset.unsupported isolation.level key.deserializer "
                   "max.partition.fetch.bytes max.poll.interval.ms max.poll.records partition.assignment.strategy "
                   "session.timeout.ms share.acknowledgement.mode share.acquire.mode value.deserializer",
     .librdkafka_names = "auto.commit.enable consume.callback.max.messages coordinator.query.interval.ms "
                         "enable.auto.offset.store enable.partition.eof fetch.error.backoff.ms fetch.message.max.bytes "
                         "fetch.queue.backoff.ms fetch.wait.max.ms group.protocol.type offset.store.method "
                         "offset.store.path offset.store.sync.interval.ms queued.max.messages.kbytes "
                         "queued.min.messages"},
    {.reason = "serializers and interceptors are policies here",
     .java_names = "key.serializer value.serializer key.serializer.encoding value.serializer.encoding "
                   "serializer.encoding interceptor.classes",
     .librdkafka_names = "plugin.library.paths"},
    {.reason = "it is for a schema registry's serializers",
     .java_names = "schema.registry.* basic.auth.* bearer.auth.* auto.register.schemas normalize.schemas "
                   "use.latest.version key.subject.name.strategy value.subject.name.strategy specific.avro.reader"},
    {.reason = "metrics are read with the producer's stats()",
     .java_names = "auto.include.jmx.reporter enable.metrics.push metric.reporters metrics.context.* "
                   "metrics.num.samples metrics.recording.level metrics.sample.window.ms",
     .librdkafka_names = "statistics.interval.ms"},
    {.reason = "logging is set by config::log",
     .librdkafka_names = "debug log_level log.connection.close log.queue log.thread.name"},
    {.reason = "batches and the buffer are limited in bytes, by batch.size and buffer.memory",
     .librdkafka_names = "batch.num.messages queue.buffering.max.messages queue.buffering.backpressure.threshold "
                         "sticky.partitioning.linger.ms"},
    {.reason = "request.timeout.ms limits every request",
     .librdkafka_names = "api.version.request.timeout.ms socket.timeout.ms"},
    {.reason = "protocol versions are always negotiated",
     .librdkafka_names = "api.version.fallback.ms api.version.request broker.version.fallback"},
    {.reason = "kurier has no such option",
     .java_names = "bootstrap.resolve.timeout.ms buffer.memory.allocation.strategy client.dns.lookup client.rack "
                   "metadata.cluster.check.enable partitioner.availability.timeout.ms partitioner.rack.aware",
     .librdkafka_names = "broker.address.family broker.address.ttl builtin.features delivery.report.only.error "
                         "enable.random.seed enabled_events internal.termination.signal message.copy.max.bytes "
                         "produce.offset.report queuing.strategy reconnect.backoff.jitter.ms socket.blocking.max.ms "
                         "socket.keepalive.enable socket.max.fails socket.nagle.disable "
                         "topic.metadata.propagation.max.ms topic.metadata.refresh.fast.cnt "
                         "topic.metadata.refresh.fast.interval.ms topic.metadata.refresh.sparse"},
    {.reason = "kurier does not offer this guarantee",
     .harmless_values = "false",
     .java_names = "transaction.two.phase.commit.enable",
     .librdkafka_names = "enable.gapless.guarantee"},
    {.verdict = treatment::refused, .reason = "kurier does not filter topics", .librdkafka_names = "topic.blacklist"},
    {.verdict = treatment::refused,
     .reason = "kurier does not expand ${...}; pass such values to config::set",
     .java_names = "config.providers config.providers.*"},

    // The transport tells a store's kind by its first bytes, and refuses true JKS with the command that converts it.
    // The word JKS proves nothing: it is Java's default, and opens PKCS#12 as well.
    {.verdict = treatment::implied,
     .reason = "a store must be PEM or PKCS12",
     .harmless_values = "PEM PKCS12 JKS",
     .java_names = "ssl.keystore.type ssl.truststore.type"},
    {.reason = "TLS 1.2 and 1.3 are offered, as far as ssl.enabled.protocols allows",
     .harmless_values = "TLS TLSv1.2 TLSv1.3",
     .java_names = "ssl.protocol"},
    {.reason = "certificates are chosen and checked by OpenSSL",
     .harmless_values = "PKIX SunX509 Root",
     .java_names = "ssl.keymanager.algorithm ssl.trustmanager.algorithm",
     .librdkafka_names = "ssl.ca.certificate.stores"},
    {.verdict = treatment::refused,
     .reason = "set this up in an ssl::context of your own, and hand that to the transport",
     .java_names = "security.providers ssl.cipher.suites ssl.engine.factory.class ssl.provider "
                   "ssl.secure.random.implementation",
     .librdkafka_names = "ssl.crl.location ssl.curves.list ssl.engine.id ssl.engine.location ssl.providers "
                         "ssl.sigalgs.list"},

    // These matter only with sasl.mechanism=GSSAPI, which the authenticator refuses.
    {.reason = "Kerberos is not built in",
     .java_names = "sasl.kerberos.kinit.cmd sasl.kerberos.min.time.before.relogin sasl.kerberos.service.name "
                   "sasl.kerberos.ticket.renew.jitter sasl.kerberos.ticket.renew.window.factor",
     .librdkafka_names = "sasl.kerberos.keytab sasl.kerberos.principal"},
    {.reason = "kurier times the refresh of tokens itself",
     .java_names = "sasl.login.connect.timeout.ms sasl.login.read.timeout.ms sasl.login.refresh.buffer.seconds "
                   "sasl.login.refresh.min.period.seconds sasl.login.refresh.window.factor "
                   "sasl.login.refresh.window.jitter sasl.login.retry.backoff.max.ms sasl.login.retry.backoff.ms"},
    {.reason = "tokens come from sasl.token_provider, which is set in code",
     .harmless_values = "default false none",
     .java_names = "sasl.oauthbearer.*",
     .librdkafka_names = "enable.sasl.oauthbearer.unsecure.jwt https.ca.location https.ca.pem"},
    {.verdict = treatment::refused,
     .reason = "set sasl.token_provider or sasl.custom_mechanism in code instead",
     .java_names = "sasl.client.callback.handler.class sasl.login.callback.handler.class sasl.login.class"},
};

inline bool lists_name(std::string_view list, std::string_view name) noexcept {
    while (!list.empty()) {
        const std::string_view word = list.substr(0, list.find(' '));
        const bool is_prefix = word.ends_with('*') && name.starts_with(word.substr(0, word.size() - 1));
        if (is_prefix ? is_word(name, "._-") : word == name) return true;
        list.remove_prefix(std::min(word.size() + 1, list.size()));
    }
    return false;
}

inline const foreign_group* find_foreign(std::string_view name) {
    for (const foreign_group& group : foreign_groups) {
        if (lists_name(group.java_names, name) || lists_name(group.librdkafka_names, name)) return &group;
    }
    return nullptr;
}

inline treatment treatment_of(const foreign_group& group, std::string_view value) {
    if (value.empty()) return treatment::implied;  // It asks for nothing.
    const auto harmless = split(group.harmless_values);
    const auto matches = [value](std::string_view word) { return same_ignoring_case(word, value); };
    return harmless.empty() || std::any_of(harmless.begin(), harmless.end(), matches) ? group.verdict
                                                                                      : treatment::refused;
}

}  // namespace kurier::detail::settings
