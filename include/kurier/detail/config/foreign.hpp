#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/text.hpp>

// The settings of Kafka's other clients, and of its brokers, that have no field here.
namespace kurier::detail::settings {

enum class treatment : std::uint8_t {
    noted,  ///< Accepted with a note: doing without it neither weakens security nor moves records.
    refused,
    kept,  ///< As text, in `config::schema_registry`.
};

/// The lists are words between spaces. A name that ends in '*' stands for all that begin so.
struct foreign_group {
    treatment verdict = treatment::noted;  ///< For any value that is not in `met_wishes`.
    std::string_view reason{};
    std::string_view java_names{};  ///< Java's, whether or not librdkafka has them too.
    std::string_view librdkafka_names{};
};

/// Each may also have "schema.registry." before it.
inline constexpr std::string_view registry_names =
    "schema.registry.url schema.registry.* auto.register.schemas basic.auth.credentials.source basic.auth.user.info "
    "basic.auth.* bearer.auth.client.id bearer.auth.client.secret bearer.auth.credentials.source "
    "bearer.auth.identity.pool.id bearer.auth.issuer.endpoint.url bearer.auth.logical.cluster bearer.auth.scope "
    "bearer.auth.token bearer.auth.* context.name.strategy http.connect.timeout.ms http.read.timeout.ms "
    "id.compatibility.strict json.fail.invalid.schema key.schema.id.serializer key.subject.name.strategy "
    "latest.cache.size latest.cache.ttl.sec latest.compatibility.strict max.retries max.schemas.per.subject "
    "normalize.schemas propagate.schema.tags proxy.host proxy.port reference.lookup.only "
    "reference.subject.name.strategy request.header.* retries.max.wait.ms retries.wait.ms rule.actions* "
    "rule.executors* rule.service.loader.enable skip.known.types specific.avro.reader use.latest.version "
    "use.latest.with.metadata use.schema.guid use.schema.id validation.rules.execution value.schema.id.serializer "
    "value.subject.name.strategy";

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
    {.verdict = treatment::kept, .java_names = registry_names},
    {.reason = "metrics are read with the producer's stats()",
     .java_names = "auto.include.jmx.reporter enable.metrics.push metric.reporters metrics.context.* "
                   "metrics.num.samples metrics.recording.level metrics.sample.window.ms",
     .librdkafka_names = "statistics.interval.ms"},
    {.reason = "logging is set by config::log", .librdkafka_names = "log.connection.close log.queue log.thread.name"},
    {.reason = "batches and the buffer are limited in bytes, by batch.size and buffer.memory",
     .librdkafka_names = "batch.num.messages queue.buffering.max.messages queue.buffering.backpressure.threshold "
                         "sticky.partitioning.linger.ms"},
    {.reason = "one timeout limits every request: request.timeout.ms, or librdkafka's socket.timeout.ms",
     .librdkafka_names = "api.version.request.timeout.ms metadata.request.timeout.ms"},
    {.reason = "protocol versions are always negotiated",
     .librdkafka_names = "api.version.fallback.ms api.version.request broker.version.fallback"},
    {.reason = "TCP keep-alive is always on, and Nagle's algorithm always off",
     .librdkafka_names = "socket.keepalive.enable socket.nagle.disable"},
    {.reason = "kurier has no such option",
     .java_names = "bootstrap.resolve.timeout.ms buffer.memory.allocation.strategy client.dns.lookup client.rack "
                   "metadata.cluster.check.enable partitioner.availability.timeout.ms partitioner.rack.aware",
     .librdkafka_names = "broker.address.family broker.address.ttl builtin.features client.software.name "
                         "client.software.version delivery.report.only.error enable.random.seed "
                         "enable.sparse.connections enabled_events internal.termination.signal message.copy.max.bytes "
                         "produce.offset.report queuing.strategy reconnect.backoff.jitter.ms socket.blocking.max.ms "
                         "socket.max.fails topic.metadata.refresh.fast.cnt "
                         "topic.metadata.refresh.fast.interval.ms topic.metadata.refresh.sparse"},
    {.reason = "Java no longer has it", .java_names = "block.on.buffer.full metadata.fetch.timeout.ms timeout.ms"},
    {.reason = "a record names its partition, and a topic's creator their number",
     .java_names = "partition partitions"},
    {.reason = "it is for librdkafka's bindings to other languages", .librdkafka_names = "dotnet.* go.*"},
    {.reason = "it is for brokers",
     .java_names = "connections.max.reauth.ms principal.builder.class sasl.enabled.mechanisms "
                   "sasl.kerberos.principal.to.local.rules sasl.mechanism.controller.protocol "
                   "sasl.mechanism.inter.broker.protocol sasl.oauthbearer.clock.skew.seconds "
                   "sasl.oauthbearer.iat.validation.enabled sasl.oauthbearer.jti.validation.enabled "
                   "sasl.oauthbearer.expected.* sasl.oauthbearer.jwks.* sasl.server.callback.handler.class "
                   "sasl.server.max.receive.size security.inter.broker.protocol ssl.allow.dn.changes "
                   "ssl.allow.san.changes ssl.client.auth ssl.principal.mapping.rules transaction.max.timeout.ms"},
    {.verdict = treatment::refused,
     .reason = "kurier does not offer this guarantee",
     .java_names = "transaction.two.phase.commit.enable",
     .librdkafka_names = "enable.gapless.guarantee"},
    {.verdict = treatment::refused,
     .reason = "use the mock_cluster of <kurier/testing/mock_cluster.hpp>",
     .librdkafka_names = "test.mock.*"},
    {.verdict = treatment::refused, .reason = "kurier does not filter topics", .librdkafka_names = "topic.blacklist"},
    {.verdict = treatment::refused,
     .reason = "kurier does not expand ${...}; pass such values to config::set",
     .java_names = "config.providers config.providers.*"},

    {.verdict = treatment::refused,
     .reason = "a store must be PEM, PKCS12 or JKS",
     .java_names = "ssl.keystore.type ssl.truststore.type"},
    {.verdict = treatment::refused,
     .reason = "TLS 1.2 and 1.3 are offered, as far as ssl.enabled.protocols allows",
     .java_names = "ssl.protocol"},
    {.verdict = treatment::refused,
     .reason = "certificates are chosen and checked by OpenSSL",
     .java_names = "ssl.keymanager.algorithm ssl.trustmanager.algorithm",
     .librdkafka_names = "ssl.ca.certificate.stores"},
    {.verdict = treatment::refused,
     .reason = "set this up in an ssl::context of your own, and hand that to the transport",
     .java_names = "security.providers ssl.engine.factory.class ssl.provider ssl.secure.random.implementation",
     .librdkafka_names = "ssl.engine.id ssl.engine.location ssl.providers"},

    {.reason = "kurier gets and renews Kerberos tickets itself",
     .java_names = "sasl.kerberos.min.time.before.relogin sasl.kerberos.ticket.renew.jitter "
                   "sasl.kerberos.ticket.renew.window.factor"},
    {.reason = "kurier times the refresh of tokens itself",
     .java_names =
         "sasl.login.refresh.buffer.seconds sasl.login.refresh.min.period.seconds sasl.login.refresh.window.factor "
         "sasl.login.refresh.window.jitter sasl.login.retry.backoff.max.ms sasl.login.retry.backoff.ms"},
    {.reason = "a token's claims are for the broker to check",
     .java_names =
         "sasl.oauthbearer.jwt.validator.class sasl.oauthbearer.scope.claim.name sasl.oauthbearer.sub.claim.name"},
    {.verdict = treatment::refused,
     .reason = "kurier makes no unsigned tokens; set sasl.token_provider in code",
     .librdkafka_names = "enable.sasl.oauthbearer.unsecure.jwt"},
    {.verdict = treatment::refused,
     .reason = "kurier runs no Java classes; set sasl.token_provider or sasl.custom_mechanism in code instead",
     .java_names = "sasl.login.class"},
};

/// Values with which these settings ask for what kurier does anyway.
struct met_wish {
    std::string_view names;
    std::string_view values;
};

inline constexpr met_wish met_wishes[] = {
    {"api.version.request enable.sparse.connections metadata.cluster.check.enable produce.offset.report "
     "socket.keepalive.enable socket.nagle.disable topic.metadata.refresh.sparse",
     "true t 1"},
    {"auto.include.jmx.reporter delivery.report.only.error enable.gapless.guarantee enable.metrics.push "
     "enable.sasl.oauthbearer.unsecure.jwt partitioner.rack.aware transaction.two.phase.commit.enable",
     "false f 0"},
    {"internal.termination.signal partitioner.availability.timeout.ms queue.buffering.max.messages "
     "statistics.interval.ms",
     "0"},
    {"broker.address.family", "any"},
    {"client.dns.lookup", "use_all_dns_ips"},
    {"key.serializer value.serializer",
     "org.apache.kafka.common.serialization.ByteArraySerializer "
     "org.apache.kafka.common.serialization.StringSerializer"},
    {"queuing.strategy", "fifo"},
    {"sasl.oauthbearer.scope.claim.name", "scope"},
    {"sasl.oauthbearer.sub.claim.name", "sub"},
    {"ssl.ca.certificate.stores", "Root"},
    {"ssl.engine.id", "dynamic"},
    {"ssl.keymanager.algorithm ssl.trustmanager.algorithm", "PKIX SunX509"},
    // The transport tells a store's kind by its first bytes. JKS is Java's default, and opens PKCS#12 as well.
    {"ssl.keystore.type ssl.truststore.type", "PEM PKCS12 JKS"},
    {"ssl.protocol", "SSL TLS TLSv1.2 TLSv1.3"},  // To Java, "SSL" is another word for "TLS".
};

inline bool lists_name(std::string_view list, std::string_view name) {
    return any_word(list, [name](std::string_view word) {
        if (!word.ends_with('*')) return word == name;
        return name.starts_with(word.substr(0, word.size() - 1)) && is_word(name, "._-");
    });
}

/// The first group that lists the name.
inline const foreign_group* find_foreign(std::string_view name) {
    for (const foreign_group& group : foreign_groups) {
        if (lists_name(group.java_names, name) || lists_name(group.librdkafka_names, name)) return &group;
    }
    return nullptr;
}

inline bool is_registry_name(std::string_view name) { return lists_name(registry_names, name); }

inline bool is_always_ignored(std::string_view name) {
    const foreign_group* group = find_foreign(name);
    return group != nullptr && group->verdict == treatment::noted;
}

/// Whether a setting without a field asks for something that kurier does not do.
inline bool asks_for_more(std::string_view name, std::string_view value) {
    const auto is_value = [value](std::string_view word) { return same_ignoring_case(word, value); };
    for (const met_wish& wish : met_wishes) {
        if (lists_name(wish.names, name) && any_word(wish.values, is_value)) return false;
    }
    return !value.empty();
}

/// Returns the note for such a setting, or throws if doing without it would do harm.
inline std::string note_or_refuse(const foreign_group& group, std::string_view name, std::string_view value) {
    if (group.verdict == treatment::noted) return join({name, " is ignored: ", group.reason});
    if (const std::string_view odd = lookalike_around(value); !odd.empty()) refuse({name, " has ", odd});
    refuse({name, " cannot be honoured as it is set: ", group.reason});
}

}  // namespace kurier::detail::settings
