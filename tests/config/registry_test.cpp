#include <string>

#include <kurier/detail/config/environment.hpp>

#include "helpers.hpp"

namespace config_tests::registry {

using kept = decltype(config::schema_registry);

TEST_CASE("a registry's settings are kept as text, with no note") {
    config c = load("schema.registry.url=https\\://a\nuse.schema.id=x\nschema.registry.ssl.ca.location=C:\\new\n");
    CHECK(c.schema_registry == kept{{"schema.registry.url", "https://a"},
                                    {"use.schema.id", "x"},
                                    {"schema.registry.ssl.ca.location", "C:\\new"}});
    CHECK(notes_of(c).empty());
    c.set("use.schema.id", "");
    c.set("schema.registry.ssl.ca.location", "");
    c = kurier::detail::settings::read_variables(c, {"KAFKA_SCHEMA_REGISTRY_URL=a\\b"}, "KAFKA_");
    CHECK(c.schema_registry == kept{{"schema.registry.url", "a\\b"}});
}

TEST_CASE("no value of a registry's setting is refused when it is kept") {
    const std::string value = GENERATE("C:\\users", "\xFF", "a\xC2\xA0", "a ssl.key.password=b");
    CHECK(load("schema.registry.ssl.truststore.location=" + value).schema_registry.at(0).second == value);
}

TEST_CASE("a registry's section has the names of Python's client") {
    const config c = load(
        "schema.registry.url=a\n[schema_registry]\nurl=b\nbasic.auth.user.info=k:\\s\nssl.ca.location="
        "c\nhunter2\nhunter2==\n"
        "[registry_of_cars]\nurl=d\n");
    CHECK(c.schema_registry == kept{{"schema.registry.url", "b"},
                                    {"basic.auth.user.info", "k:\\s"},
                                    {"schema.registry.ssl.ca.location", "c"}});
    CHECK(c.tls.ca_location.empty());
    CHECK_THAT(notes_of(c), ContainsSubstring("line 6 is ignored") && !ContainsSubstring("hunter2"));
}

TEST_CASE("a misspelt setting of a registry is noted, and kept for its serializer to refuse") {
    const config c = load("auto.register.schema=false\n");
    CHECK_THAT(notes_of(c), ContainsSubstring("the nearest is auto.register.schemas"));
    CHECK(c.schema_registry == kept{{"auto.register.schema", "false"}});
}

TEST_CASE("a registry's settings print without secrets") {
    CHECK_THAT(to_string(with({{"schema.registry.url", "https://a"}})),
               ContainsSubstring("\nschema.registry.url=https://a\n"));
    const std::string name =
        GENERATE("schema.registry.url", "basic.auth.user.info", "basic.auth.userinfo", "bearer.auth.token",
                 "schema.registry.bearer.auth.client.secret", "schema.registry.ssl.keystore.key", "request.header.Key");
    const char* value = name.ends_with("url") ? "https://a,https://u:hunter2@b" : "hunter2";
    CHECK_THAT(to_string(with({{name, value}})), ContainsSubstring(name + "=[hidden]\n"));
}

}  // namespace config_tests::registry
