#pragma once

#include <memory>
#include <string>
#include <vector>

#include <kurier/detail/registry/schema_lookup.hpp>

#include "sign_in/support.hpp"

namespace lookup_tests {

using namespace std::chrono_literals;
using Catch::Matchers::ContainsSubstring;
using kurier::errc;
using kurier::detail::json;
using kurier::detail::place_in_schema;
using kurier::detail::schema_tree;
using sign_in_tests::header_of;
using sign_in_tests::named_settings;
using lines = std::vector<std::string>;

inline const std::string known = R"({"id":7,"version":3,"schema":"kept"})";

struct failure {
    errc code{};
    std::string words = "no failure";
};

/// A lookup of a schema that notes what it is asked, at a registry that gives `io.replies` in turn.
struct fixture {
    sign_in_tests::fake_io io;
    kurier::detail::local_schema local{.type = "AVRO", .record_name = "shop.Order", .text = "own"};
    kurier::detail::store_reader reader = nullptr;
    kurier::detail::schema_options described;
    bool for_key = false;
    place_in_schema place;
    lines located;
    std::vector<schema_tree> fitted;
    std::string log;
    std::unique_ptr<kurier::detail::schema_lookup> lookup;

    fixture() {
        local.locate = [this](const std::string& text) {
            located.push_back(text);
            return place;
        };
        local.fit = [this](const schema_tree& own, const schema_tree& registered) {
            fitted = {own, registered};
            if (registered.text == "other") throw kurier::detail::schema_misfit{"the field a is missing"};
            return place;
        };
    }

    void make(const named_settings& settings = {}) {
        kurier::config config;
        config.log.write = [this](kurier::log_level, std::string_view line) { log.append(line) += '\n'; };
        config.set("schema.registry.url", "https://sr.test");
        for (const auto& [name, value] : settings) config.set(name, value);
        const auto describe = [this](const kurier::detail::schema_options& options) {
            described = options;
            return local;
        };
        lookup = std::make_unique<kurier::detail::schema_lookup>(config, for_key, describe, reader, io);
    }

    std::string refusal(const named_settings& settings) {
        try {
            make(settings);
        } catch (const kurier::config_error& error) {
            return error.what();
        }
        return "no refusal";
    }

    void answer(const lines& bodies) {
        for (const std::string& body : bodies) io.replies.push_back({200, body});
    }

    kurier::detail::schema_frame find() { return lookup->find("orders", io); }

    failure failed() {
        try {
            find();
        } catch (const kurier::detail::lookup_error& error) {
            return {error.code(), error.what()};
        }
        return {};
    }

    /// The one request of a lookup under these settings.
    sign_in_tests::http_request request(const named_settings& settings) {
        make(settings);
        answer({known});
        find();
        return io.requests.back();
    }

    lines calls() const {
        lines all;
        for (const auto& each : io.requests) all.push_back(each.method + ' ' + each.url);
        return all;
    }
};

}  // namespace lookup_tests
