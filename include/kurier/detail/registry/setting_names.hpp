#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>

#include <kurier/detail/config/encoding.hpp>
#include <kurier/detail/config/fault_list.hpp>
#include <kurier/detail/config/names.hpp>
#include <kurier/detail/registry/registry_options.hpp>
#include <kurier/detail/util/failure.hpp>

// What becomes of each of the registry's settings. The lists have them without "schema.registry.".
namespace kurier::detail {

inline constexpr std::string_view honoured_registry_names =
    "auto.register.schemas basic.auth.credentials.source basic.auth.user.info bearer.auth.client.id "
    "bearer.auth.client.secret bearer.auth.credentials.source bearer.auth.identity.pool.id "
    "bearer.auth.issuer.endpoint.url bearer.auth.logical.cluster bearer.auth.scope bearer.auth.token "
    "enable.ssl.certificate.verification http.connect.timeout.ms http.read.timeout.ms id.compatibility.strict "
    "key.schema.id.serializer key.subject.name.strategy latest.compatibility.strict normalize.schemas "
    "reference.lookup.only skip.known.types ssl.ca.location ssl.ca.pem ssl.certificate.location ssl.certificate.pem "
    "ssl.endpoint.identification.algorithm ssl.key.location ssl.key.password ssl.key.pem "
    "ssl.keystore.certificate.chain ssl.keystore.key ssl.keystore.location ssl.keystore.password "
    "ssl.truststore.certificates ssl.truststore.location ssl.truststore.password url use.latest.version use.schema.id "
    "value.schema.id.serializer value.subject.name.strategy";

struct unhonoured_names {
    settings::treatment verdict = settings::treatment::refused;
    std::string_view names{};
    std::string_view reason{};
    std::string_view met_by{};  ///< Values that ask for what kurier does anyway.
};

inline constexpr unhonoured_names unhonoured_registry_names[] = {
    {.names = "use.latest.with.metadata use.schema.guid",
     .reason = "choose a schema with use.schema.id or use.latest.version"},
    {.names = "json.fail.invalid.schema", .reason = "kurier does not validate JSON", .met_by = "false"},
    {.names = "rule.actions* rule.executors* rule.service.loader.enable validation.rules.execution",
     .reason = "kurier runs no rules",
     .met_by = "false DISABLED"},
    {.names = "propagate.schema.tags", .reason = "kurier registers no tags", .met_by = "false"},
    {.names = "context.name.strategy",
     .reason = "end schema.registry.url with /contexts/.NAME instead",
     .met_by = "NullContextNameStrategy io.confluent.kafka.serializers.context.NullContextNameStrategy"},
    {.names = "reference.subject.name.strategy",
     .reason = "the subject of an import is its path",
     .met_by = "DefaultReferenceSubjectNameStrategy "
               "io.confluent.kafka.serializers.subject.DefaultReferenceSubjectNameStrategy"},
    {.names = "cache.latest.ttl.sec latest.cache.ttl.sec",
     .reason = "a topic keeps its schema for as long as the producer lives",
     .met_by = "-1"},
    {.names = "proxy proxy.host proxy.port",
     .reason = "give a proxy for an https registry in the environment variable https_proxy",
     .met_by = "-1"},
    {.names = "request.header.*", .reason = "kurier sends no headers but those of bearer.auth"},
    {.names = "bearer.auth.custom.provider.class bearer.auth.uami.*",
     .reason = "tokens come from STATIC_TOKEN, OAUTHBEARER or SASL_OAUTHBEARER_INHERIT"},
    {.names = "ssl.keystore.type ssl.truststore.type",
     .reason = "a store must be PEM, PKCS12 or JKS",
     .met_by = "PEM PKCS12 JKS"},
    {.names = "ssl.enabled.protocols ssl.protocol",
     .reason = "libcurl chooses the version of TLS",
     .met_by = "SSL TLS TLSv1.2 TLSv1.2,TLSv1.3 TLSv1.3,TLSv1.2"},
    {.names = "ssl.cipher.suites ssl.crl.location ssl.engine.factory.class ssl.keymanager.algorithm ssl.provider "
              "ssl.secure.random.implementation ssl.trustmanager.algorithm",
     .reason = "libcurl chooses ciphers and checks certificates",
     .met_by = "PKIX SunX509"},

    {.verdict = settings::treatment::noted,
     .names = "cache.capacity latest.cache.size max.cached.schemas max.schemas.per.subject missing.cache.size "
              "missing.id.cache.ttl.sec missing.schema.cache.ttl.sec missing.version.cache.ttl.sec",
     .reason = "kurier keeps one id for each topic"},
    {.verdict = settings::treatment::noted,
     .names = "max.retries retries.max.wait.ms retries.wait.ms",
     .reason = "the registry is asked again until the records time out"},
    {.verdict = settings::treatment::noted,
     .names = "request.timeout.ms timeout",
     .reason = "set http.connect.timeout.ms and http.read.timeout.ms"},
    {.verdict = settings::treatment::noted,
     .names = "bearer.auth.cache.expiry.buffer.seconds",
     .reason = "kurier times the refresh of tokens itself"},
    {.verdict = settings::treatment::noted,
     .names = "bearer.auth.scope.claim.name bearer.auth.sub.claim.name",
     .reason = "a token's claims are for the registry to check"},
    {.verdict = settings::treatment::noted,
     .names = "max.connections.per.server url.randomize use.apache.http.client",
     .reason = "kurier has no such option",
     .met_by = "false"},
    {.verdict = settings::treatment::noted, .names = "specific.avro.reader", .reason = "it is for consumers"},
};

inline const unhonoured_names* find_unhonoured(std::string_view bare) {
    for (const unhonoured_names& group : unhonoured_registry_names) {
        if (settings::lists_name(group.names, bare)) return &group;
    }
    return nullptr;
}

/// The name, without the prefix, of which `name` is likely a misspelling; or nothing.
inline std::string_view nearest_registry_name(std::string_view name) {
    const std::string given = settings::letters_of(name.substr(0, settings::longest_name));
    std::string_view nearest;
    std::size_t fewest = 4;
    const auto weigh = [&](std::string_view names) {
        for (const std::string_view known : settings::split(names)) {
            const std::string wanted = settings::letters_of(known);
            const std::size_t edits = std::min(settings::edit_distance(given, wanted),
                                               settings::edit_distance(given, "schemaregistry" + wanted));
            if (edits >= fewest || known.ends_with('*')) continue;
            nearest = known;
            fewest = edits;
        }
    };
    weigh(honoured_registry_names);
    for (const unhonoured_names& group : unhonoured_registry_names) weigh(group.names);
    return nearest;
}

/// Throws, unless it is another program's that only looks like one without effect.
inline void check_unknown_registry_name(std::string_view name) {
    if (name.starts_with(settings::topic_opening)) {
        settings::refuse({printable(name), " cannot differ by topic: make a second producer"});
    }
    const std::string_view nearest = nearest_registry_name(name);
    const unhonoured_names* const group = find_unhonoured(nearest);
    if (group != nullptr && group->verdict == settings::treatment::noted && !settings::is_registry_name(name)) return;

    std::string words = "unknown setting of the schema registry";
    words += settings::looks_like_name(name) ? ": " + settings::quote(name) : ", not shown as it may hold a secret";
    const bool needs_prefix = name.starts_with(settings::registry_prefix) || !settings::is_registry_name(nearest);
    if (!nearest.empty())
        words += settings::join({"; the nearest is ", needs_prefix ? settings::registry_prefix : "", nearest});
    settings::refuse({words});
}

/// What a file's reader refuses at once in the values of other settings.
inline void check_registry_value(std::string_view name, std::string_view value) {
    if (!settings::is_utf8(value)) settings::refuse({name, " is not UTF-8: save the file as UTF-8"});
    if (settings::contains(value, '\0')) settings::refuse({name, " must not hold a NUL byte"});
    if (const std::string_view odd = settings::lookalike_around(value); !odd.empty())
        settings::refuse({name, " has ", odd});
    if (!settings::is_secret(name) && settings::runs_into_secret(value)) {
        settings::refuse({name, " runs into the setting of a secret: give each setting a line of its own"});
    }
}

inline void check_registry_setting(const settings::setting& given, const logger& log) {
    const std::string_view bare = settings::without_registry_prefix(given.name);
    if (settings::lists_name(honoured_registry_names, bare)) return check_registry_value(given.name, given.value);
    const unhonoured_names* const group = find_unhonoured(bare);
    if (group == nullptr) return check_unknown_registry_name(given.name);

    std::string value{given.value};
    std::erase(value, ' ');
    const auto is_value = [&](std::string_view word) { return settings::same_ignoring_case(word, value); };
    // In Java, this one allows TLS 1.2 as well.
    if (settings::any_word(group->met_by, is_value) || (bare == "ssl.protocol" && is_value("TLSv1.3"))) return;
    if (group->verdict == settings::treatment::refused) {
        settings::refuse({given.name, " cannot be honoured as it is set: ", group->reason});
    }
    warn(log, settings::join({given.name, " is ignored: ", group->reason}));
}

/// Throws one `config_error` for all settings that are unknown or cannot be honoured, and warns of those without
/// effect.
inline registry_options checked_registry_options(const config& given) {
    settings::fault_list faults;
    for (const auto& entry : given.schema_registry) {
        if (!entry.second.empty())
            faults.check([&] { check_registry_setting({entry.first, entry.second}, given.log); });
    }
    faults.throw_if_any();
    return registry_options{given};
}

}  // namespace kurier::detail
