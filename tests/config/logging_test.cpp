// librdkafka's debug and log_level.
#include <string>

#include "helpers.hpp"

namespace config_tests {

using kurier::debug_area;
using kurier::log_level;

TEST_CASE("debug turns on the areas of its contexts") {
    const std::pair<const char*, debug_area> lists[] = {
        {"broker", debug_area::connections},
        {"security,feature", debug_area::connections},
        {"metadata", debug_area::metadata},
        {"Protocol", debug_area::requests},
        {"queue,eos,", debug_area::batches},
        {"generic", debug_area::connections | debug_area::metadata},
        {"topic, +msg", debug_area::metadata | debug_area::batches},
        {"all", debug_area::all},
        {"all,-feature", debug_area::all},
        {"all,-protocol", debug_area::connections | debug_area::metadata | debug_area::batches},
        {"cgrp,fetch,interceptor,plugin,consumer,admin,mock,assignor,conf,telemetry", debug_area::none},
    };
    for (const auto& [list, areas] : lists) {
        CAPTURE(list);
        const config set = with({{"debug", list}});
        for (const config& c : {set, load(to_string(set))}) {
            CHECK(c.log.level == log_level::debug);
            CHECK(c.log.debug_areas == areas);
            CHECK(c.notes().empty());
        }
    }
}

TEST_CASE("a misspelt context is refused by name") {
    CHECK_THAT(set_error("debug", "broker,protcol"),
               ContainsSubstring(R"(a context of debug is "protcol", but must be all, generic, broker)"));
    CHECK_THAT(set_error("debug", "broker hunter2"),
               ContainsSubstring("must be a list") && !ContainsSubstring("hunter2"));
    CHECK_THAT(load_error("debug=all # for now"), ContainsSubstring("a comment needs a line of its own"));
}

TEST_CASE("an empty debug or log_level changes nothing") {
    const config c = with({{"debug", "msg"}, {"debug", ""}, {"log_level", ""}});
    CHECK(to_string(c) == to_string(with({{"debug", "msg"}})));
    CHECK(with({{"debug", ""}, {"log_level", "3"}}).log.level == log_level::error);
}

TEST_CASE("log_level takes syslog's numbers and the usual words") {
    const std::pair<const char*, log_level> levels[] = {
        {"0", log_level::off},  {"2", log_level::off},  {"3", log_level::error},      {"5", log_level::warning},
        {"6", log_level::info}, {"7", log_level::info}, {"WARN", log_level::warning}, {"debug", log_level::debug},
    };
    for (const auto& [text, level] : levels) {
        CAPTURE(text);
        const config c = with({{"log_level", text}});
        CHECK(c.log.level == level);
        CHECK(load(to_string(c)).log.level == level);
    }
    CHECK_THAT(set_error("log_level", "8"), ContainsSubstring(R"(log_level is "8", but must be 0, 1)"));
}

TEST_CASE("debug wins over log_level in either order, but a level set in code does not") {
    for (const config& c :
         {load("debug=msg\nlog_level=3"), load("log_level=3\ndebug=msg"), with({{"debug", "msg"}, {"log_level", "3"}}),
          with({{"log_level", "3"}, {"debug", "msg"}})}) {
        CHECK(c.log.debugs(debug_area::batches));
        CHECK_FALSE(c.log.debugs(debug_area::requests));
    }
    config typed{.log = {.level = log_level::debug}};
    typed.set("log_level", "3");
    CHECK(typed.log.level == log_level::error);
}

TEST_CASE("debug keeps the function that writes the log") {
    int lines = 0;
    config c;
    c.log.write = [&lines](log_level /*level*/, std::string_view /*line*/) { ++lines; };
    c.set("debug", "all");
    c.log.write(log_level::debug, "a line");
    CHECK(lines == 1);
}

TEST_CASE("turning the log up moves no key and no timeout") {
    for (const config& c : {load("debug=all\nlog_level=7\nrequest.timeout.ms=1000"),
                            with({{"debug", "all"}, {"log_level", "7"}, {"request.timeout.ms", "1000"}})}) {
        CHECK_FALSE(c.origin.has_librdkafka_names());
        CHECK(c.request_timeout == 1s);
    }
}

TEST_CASE("another program's switches for its log are ignored in a shared file") {
    const config c = load("debug=true\nlog.level=TRACE");
    CHECK(c.log.level == log_level::warning);
    CHECK_THAT(notes_of(c), ContainsSubstring("debug is ignored") && ContainsSubstring("nearest is log_level"));
}

}  // namespace config_tests
