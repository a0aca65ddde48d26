#include <set>
#include <string>

#include "helpers.hpp"

namespace config_tests {

namespace settings = kurier::detail::settings;

TEST_CASE("the manual has every setting with its default, and no other") {
    const std::string page = settings::read_file("docs/configuration.md");
    std::set<std::string> documented;
    for (const std::string_view line : settings::split(page, "\n")) {
        const auto cells = settings::split(line, "|");
        if (!line.starts_with("| `") || cells.size() != 4) continue;
        const auto code = [](std::string_view cell) {
            return std::string{settings::contains(cell, '`') ? settings::split(cell, "` ").front() : ""};
        };
        documented.insert(code(cells[0]) + "=" + code(cells[2]));
    }
    const std::string defaults = to_string(config{});
    std::set<std::string> actual;
    for (const std::string_view line : settings::split(defaults, "\n")) actual.emplace(line);
    CHECK(documented == actual);

    for (const settings::alias& alias : settings::aliases) {
        CHECK(page.find(settings::join({"`", alias.name, "`"})) != std::string::npos);
    }
}

TEST_CASE("the manual has every context of debug, and every setting of a topic") {
    const std::string page = settings::read_file("docs/configuration.md");
    const auto section_has = [&](std::string_view heading, std::string_view word) {
        const std::size_t start = page.find(heading);
        return page.find(settings::join({"`", word, "`"}), start) < page.find("\n#", start);
    };
    for (const settings::choice& context : settings::debug_contexts) {
        CAPTURE(context.word);
        CHECK(section_has("### Logging", context.word));
    }
    const kurier::topic_config any;
    for (const settings::field& each : settings::fields_of(any)) {
        CAPTURE(each.name());
        CHECK(section_has("## Settings for one topic", each.name()));
    }
}

TEST_CASE("no name is known twice") {
    std::set<std::string_view> seen;
    const settings::known_names names;
    for (const std::string_view name : names.all()) {
        CAPTURE(name);
        CHECK(seen.insert(name).second);
    }
}

TEST_CASE("the manual's example") {
    const auto make = [](const std::string& path) {
        kurier::config config = kurier::config::from_file(path);
        config.set("linger.ms", "10");  // by name, from text
        config.client_id = "orders";    // or by field, typed
        config.delivery_timeout = std::chrono::seconds{30};
        return config;
    };
    CHECK(make("tests/config/java.properties").linger == 10ms);
}

TEST_CASE("the manual's example of a topic's settings") {
    kurier::config config;
    config.set_for_topic("audit", "linger.ms", "0");
    config.set("topic[shop.orders].compression.type", "zstd");  // as in a file
    config.topics["clicks"].retries = 3;                        // or by field, typed
    CHECK(config.for_topic("audit").linger == 0ms);
    CHECK(config.for_topic("shop.orders").compression == kurier::compression_type::zstd);
    CHECK(config.for_topic("clicks").retries == 3);
}

TEST_CASE("the manual's example of a prefix and the environment") {
    const auto make = [](const std::string& path) {
        kurier::config config = kurier::config::from_file(path, "kafka.producer.");
        config.read_environment("SHOP_KAFKA_");  // SHOP_KAFKA_LINGER_MS overrides kafka.producer.linger.ms
        return config;
    };
    CHECK(make("tests/config/application.properties").linger == 20ms);
}

}  // namespace config_tests
