// Settings from environment variables.
#include <algorithm>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include <kurier/detail/config/environment.hpp>

#include "helpers.hpp"

namespace config_tests {
namespace {

using variables = std::vector<std::string_view>;

config under(const config& base, const variables& given) {
    return kurier::detail::settings::read_variables(base, given, "KAFKA_");
}

config from(const variables& given) { return under({}, given); }

std::string variables_error(const variables& given) {
    return error_of([&] { from(given); });
}

}  // namespace

TEST_CASE("variables are named as in Kafka's images") {
    CHECK(kurier::detail::settings::setting_of_variable("A_B__C___D____E_") == "a.b_c-d-.e.");
    const config c = from({"KAFKA_BOOTSTRAP_SERVERS=a:1,b:2", "KAFKA_linger_ms=7", "KAFKA_LOG__LEVEL=3", "PATH=/bin",
                           "KAFKAESQUE=1", "MY_KAFKA_ACKS=0", "KAFKA_NO_SIGN"});
    CHECK(to_string(c) == to_string(load("bootstrap.servers=a:1,b:2\nlinger.ms=7\nlog_level=3")));
    CHECK(c.notes().empty());
}

TEST_CASE("every setting can be a variable") {
    namespace settings = kurier::detail::settings;
    const settings::known_names names;
    for (const std::string_view name : names.all()) {
        if (name.ends_with('*')) continue;
        CAPTURE(name);
        const std::string variable = settings::variable_of_setting("KAFKA_", name) + "=1";
        const std::vector<settings::property> read = settings::to_properties({variable}, "KAFKA_");
        REQUIRE(read.size() == 1);
        CHECK(read.front().name == name);
    }
}

TEST_CASE("a variable's value is taken as it is, but for the end of its line") {
    CHECK(from({"KAFKA_SASL_PASSWORD= a\\n=b\\ \r\n"}).sasl.password == " a\\n=b\\ ");
    CHECK(from({"KAFKA_SSL_TRUSTSTORE_LOCATION=C:\\new\n"}).tls.truststore_location == "C:\\new");
    CHECK(from({"KAFKA_SSL_CA_PEM=one\ntwo\n"}).tls.ca_pem == "one\ntwo");
    CHECK_THAT(variables_error({"KAFKA_ACKS=\"all\""}), ContainsSubstring("without quotation marks"));
    CHECK(variables_error({"KAFKA_CLIENT_ID=\xE4"}) == "KAFKA_CLIENT_ID: client.id is not UTF-8");
}

TEST_CASE("an empty variable counts as unset, and never turns a check off") {
    const config base = with({{"sasl.password", "a"}, {"linger.ms", "1"}});
    const config c = under(base, {"KAFKA_SASL_PASSWORD=\n", "KAFKA_LINGER_MS=", "KAFKA_BOOTSTRAP_SERVERS= ",
                                  "KAFKA_TOKEN=", "KAFKA_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM="});
    CHECK(to_string(c) == to_string(base));
    CHECK(c.sasl.password == "a");
    CHECK(c.notes().size() == 1);
    CHECK_THAT(notes_of(c), ContainsSubstring("KAFKA_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM is ignored: it is empty"));
}

TEST_CASE("the variables of Kubernetes and of Kafka's scripts are passed over") {
    const config c =
        from({"KAFKA_PORT=tcp://10.0.0.1:9092", "KAFKA_PORT_9092_TCP=tcp://10.0.0.1:9092",
              "KAFKA_PORT_9092_TCP_ADDR=10.0.0.1", "KAFKA_SERVICE_HOST=10.0.0.1", "KAFKA_SERVICE_PORT=9092",
              "KAFKA_SERVICE_PORT_TLS=9093", "KAFKA_TLS_PORT=tcp://10.0.0.2:9093", "KAFKA_AUTH_PORT_53_UDP_PROTO=udp",
              "KAFKA_SCHEMA_REGISTRY_SERVICE_HOST=10.0.0.3", "KAFKA_OPTS=-Djavax.net.ssl.keyStorePassword=a",
              "KAFKA_HEAP_OPTS=-Xmx1G", "KAFKA_HOME=/opt/kafka", "KAFKA_VERSION=4.0", "KAFKA_JMX_PORT=1",
              "KAFKA_LOG4J_LOGGERS=a=b"});
    CHECK(to_string(c) == to_string(config{}));
    CHECK(c.notes().empty());
}

TEST_CASE("an application's own variables are ignored with a note") {
    const config c = from({"KAFKA_TOPIC=orders", "KAFKA_TOPIC_PARTITIONS=3", "KAFKA_LOG_LEVEL=TRACE", "KAFKA_DEBUG=y",
                           "KAFKA_TOPIC_AUDIT_LINGER_MS=0", "KAFKA_TOPIC[audit]_LINGER_MS=0", "KAFKA_A\nB=1"});
    CHECK(to_string(c) == to_string(config{}));
    CHECK_FALSE(c.origin.has_librdkafka_names());
    CHECK(notes_of(c) ==
          "warning: KAFKA_A... is ignored: it names no setting\n"
          "warning: debug is ignored: it is a switch, and not a list of contexts such as broker,topic,msg or all\n"
          "warning: KAFKA_LOG_LEVEL is ignored: it names no setting; the nearest is KAFKA_LOG__LEVEL\n"
          "warning: KAFKA_TOPIC is ignored: it names no setting\n"
          "warning: KAFKA_TOPIC[audit]_LINGER_MS is ignored: a topic's own settings cannot come from the environment\n"
          "warning: KAFKA_TOPIC_AUDIT_LINGER_MS is ignored: a topic's own settings cannot come from the environment\n"
          "warning: KAFKA_TOPIC_PARTITIONS is ignored: it names no setting\n");
}

TEST_CASE("one error names every faulty variable, and no secret") {
    CHECK(variables_error({"KAFKA_SASL_PASSWORD_FILE=hunter2", "KAFKA_ACKS=2", "KAFKA_BOOTSTRAP_SERVER=a",
                           "KAFKA_LINGER_MS=1", "KAFKA_QUEUE_BUFFERING_MAX_MS=2"}) ==
          "KAFKA_ACKS: acks is \"2\", but must be all, -1, 0 or 1\n"
          "KAFKA_BOOTSTRAP_SERVER: it names no setting; the nearest is KAFKA_BOOTSTRAP_SERVERS\n"
          "KAFKA_QUEUE_BUFFERING_MAX_MS: queue.buffering.max.ms contradicts linger.ms in KAFKA_LINGER_MS: remove one\n"
          "KAFKA_SASL_PASSWORD_FILE: it names no setting; it may bear on security, so correct or remove it");
    for (const char* variable :
         {"KAFKA_SASL_JAAS_CONFIG=hunter2", "KAFKA_PASSWORD=hunter2", "KAFKA_SASL_PASSWORD:hunter2==a",
          "KAFKA_SASL_PASSWORD=hunter2\xE4", "KAFKA_BOOTSTRAP_SERVERS=u:hunter2@a:1",
          "KAFKA_ACKS=1 KAFKA_SASL_PASSWORD=hunter2", "KAFKA_CLIENT_ID=a KAFKA_SASL_JAAS_CONFIG=hunter2"}) {
        CAPTURE(variable);
        CHECK_THAT(variables_error({variable}), ContainsSubstring("KAFKA_") && !ContainsSubstring("hunter2"));
    }
}

TEST_CASE("the order of variables does not matter") {
    variables given = {"KAFKA_REQUEST_TIMEOUT_MS=1000",
                       "KAFKA_SOCKET_TIMEOUT_MS=200000",
                       "KAFKA_LINGER_MS=9",
                       "KAFKA_DEBUG=msg",
                       "KAFKA_LOG__LEVEL=3",
                       "KAFKA_A=1",
                       "KAFKA_B=1"};
    const config expected = from(given);
    CHECK(expected.ack_timeout == 1s);
    CHECK(expected.delivery_timeout == 200'009ms);
    for (unsigned seed = 0; seed < 10; ++seed) {
        std::shuffle(given.begin(), given.end(), std::mt19937{seed});
        CHECK(to_string(from(given)) + notes_of(from(given)) == to_string(expected) + notes_of(expected));
    }
    CHECK_THAT(variables_error({"KAFKA_acks=1", "KAFKA_ACKS=0"}), ContainsSubstring("contradicts acks in KAFKA_ACKS"));
}

TEST_CASE("variables override a file, in whose dialect they are read") {
    const config java = under(load("acks=1\nlinger.ms=1\nrequest.timeout.ms=9\ntopic[a].linger.ms=0"),
                              {"KAFKA_LINGER_MS=2", "KAFKA_SASL_USERNAME=u", "KAFKA_REQUEST_TIMEOUT_MS=1000"});
    CHECK(java.acks == kurier::acks::leader);
    CHECK(java.linger == 2ms);
    CHECK(java.for_topic("a").linger == 0ms);
    CHECK(java.request_timeout == 1s);
    CHECK_FALSE(java.origin.has_librdkafka_names());

    const config rdkafka =
        under(load("socket.timeout.ms=45000\nrequest.timeout.ms=9"), {"KAFKA_REQUEST_TIMEOUT_MS=1000"});
    CHECK(rdkafka.ack_timeout == 1s);
    CHECK(rdkafka.request_timeout == 45s);
    CHECK(from({"KAFKA_METADATA_BROKER_LIST=a"}).origin.has_librdkafka_names());
}

TEST_CASE("the prefix and the number of variables are checked") {
    CHECK_THAT(error_of([] { config::from_environment(""); }), ContainsSubstring("such as KAFKA_"));
    CHECK_THAT(error_of([] { from({}).validate(); }), ContainsSubstring("host:port in KAFKA_BOOTSTRAP_SERVERS"));
    CHECK(variables_error(variables(1001, "KAFKA_A=1")) == "more than 1000 environment variables begin with KAFKA_");
}

// NOLINTBEGIN(concurrency-mt-unsafe): these tests have one thread.
TEST_CASE("the process's environment is read, wholly or not at all") {
    REQUIRE(setenv("KURIER_CONFIG_TEST_LINGER_MS", "7", 1) == 0);
    CHECK(config::from_environment("KURIER_CONFIG_TEST").linger == 7ms);

    REQUIRE(setenv("KURIER_CONFIG_TEST_RETRIES", "many", 1) == 0);
    config c = with({});
    CHECK_THROWS_AS(c.read_environment("KURIER_CONFIG_TEST_"), kurier::config_error);
    CHECK(to_string(c) == to_string(with({})));

    REQUIRE(unsetenv("KURIER_CONFIG_TEST_RETRIES") == 0);
    c.read_environment("KURIER_CONFIG_TEST_");
    CHECK(to_string(c) == to_string(with({{"linger.ms", "7"}})));
    REQUIRE(unsetenv("KURIER_CONFIG_TEST_LINGER_MS") == 0);
}
// NOLINTEND(concurrency-mt-unsafe)

}  // namespace config_tests
