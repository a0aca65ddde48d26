#include <cstddef>
#include <string>
#include <string_view>

#include <kurier/detail/config/load.hpp>
#include <kurier/full.hpp>

#include "security/pki.hpp"
#include "sign_in/support.hpp"

namespace sign_in_tests::manual {

namespace settings = kurier::detail::settings;

// A producer would dial the vendor's host. Its policies alone do not.
TEST_CASE("Each file on the page about hosted Kafka makes a producer's policies, with no warning") {
    const security::scratch_folder folder;
    const security::identity client{{.name = "client"}};
    const std::string page = settings::read_file("docs/hosted.md");
    constexpr std::string_view opening = "```properties\n";
    int files = 0;
    for (std::size_t at = page.find(opening); at != std::string::npos; at = page.find(opening, at), ++files) {
        at += opening.size();
        const std::string text = page.substr(at, page.find("```", at) - at);
        CAPTURE(text);
        kurier::config config = kurier::config::from_file(folder.write("client.properties", text));
        if (!config.tls.key_location.empty()) {
            config.tls.ca_location = config.tls.certificate_location = folder.write("cert", client.certificate_pem());
            config.tls.key_location = folder.write("key", client.key_pem());
        }
        CHECK(config.notes().empty());
        CHECK((config.partitioner || !config.origin.has_librdkafka_names()));
        std::shared_ptr<kurier::detail::schema_ids> ids;
        auto policies = kurier::detail::configured<kurier::full_policies>({}, config, ids);
        const auto mechanism = policies.authenticator.mechanism(config);
        CHECK((mechanism ? std::string{mechanism->name()} : "") == config.sasl.mechanism);
    }
    CHECK(files == 7);
}

TEST_CASE("The manual has every setting for signing in") {
    const std::string pages = settings::read_file("docs/sign-in.md") + settings::read_file("docs/aws.md") +
                              settings::read_file("docs/kerberos.md");
    for (const std::string_view names : {settings::java_sign_in_names, settings::librdkafka_sign_in_names}) {
        for (const std::string_view name : settings::split(names)) {
            // The page shortens a name to its last words, where it follows one that begins the same.
            bool found = pages.find(name) != std::string::npos;
            for (std::size_t dot = name.find('.', 5); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
                found = found || pages.find(settings::join({"`", name.substr(dot + 1)})) != std::string::npos ||
                        pages.find(settings::join({"`", name.substr(dot), "`"})) != std::string::npos;
            }
            CAPTURE(name);
            CHECK(found);
        }
    }
}

}  // namespace sign_in_tests::manual
