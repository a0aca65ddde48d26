#include <boost/asio/io_context.hpp>
#include <functional>
#include <optional>

#include <kurier/compression/lz4.hpp>

#include "fixture.hpp"

namespace producer_tests::failed_records {

struct with_lz4 : default_policies {
    using compressor = lz4_compressor;
};

std::string in_words(const std::optional<owned_record>& dead) {
    if (!dead) return "nothing";
    std::string words = dead->topic + ' ' + dead->key.value_or("null") + ' ' + dead->value.value_or("null");
    for (const owned_header& each : dead->headers) words += ' ' + each.key + '=' + each.value.value_or("null");
    if (dead->partition) words += " with a partition";
    return words + " at " + std::to_string(dead->timestamp.value().time_since_epoch().count());
}

struct graveyard : fixture {
    auto bury() {
        return [this](error_code /*error*/, const delivery& of) { dead.add(in_words(of.failed_record())); };
    }

    /// Sends three records that differ in every field, and returns what their callbacks should find.
    texts send_three(auto&& sender, const std::string& topic = "t") {
        const std::string large(20'000, 'x');
        REQUIRE_FALSE(
            sender.try_send({topic, "k", "one", {{"a", "1"}, {"a", std::nullopt}}, 0, timestamp{7ms}}, bury()));
        REQUIRE_FALSE(sender.try_send({topic, "", std::nullopt, {}, 0, timestamp{5ms}}, bury()));
        REQUIRE_FALSE(sender.try_send({topic, std::nullopt, large, {{"b", ""}}, 0, timestamp{5ms}}, bury()));
        return {topic + " k one a=1 a=null at 7", topic + "  null at 5", topic + " null " + large + " b= at 5"};
    }

    inbox<std::string> dead;
};

TEST_CASE_METHOD(graveyard, "a failed record is given back as it was sent, wherever it waited") {
    brokers.add_codec(lz4_compressor{});
    brokers.fail_request(every_produce, broker_errc::topic_authorization_failed);
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    texts sent;
    SECTION("in a batch") {
        producer sender{settings};
        sender.partitions_for("t");
        sent = send_three(sender);
        CHECK(sender.flush() == broker_errc::topic_authorization_failed);
    }
    SECTION("in a compressed batch") {
        basic_producer<with_lz4> sender{settings};
        sender.partitions_for("t");
        sent = send_three(sender);
        CHECK(sender.flush() == broker_errc::topic_authorization_failed);
        CHECK(brokers.requests(every_produce).at(0).size_bytes < 1000);
    }
    SECTION("for metadata") {
        brokers.deny_topic("secret");
        producer sender{settings};
        sent = send_three(sender, "secret");
        CHECK(sender.flush() == broker_errc::topic_authorization_failed);
    }
    SECTION("in a writer's ring") {
        boost::asio::io_context loop;
        std::optional<async_producer> sender{std::in_place, loop.get_executor(), settings};
        sent = send_three(sender->make_writer());
        sender.reset();
        loop.run();
    }
    CHECK(dead.all() == sent);
}

TEST_CASE_METHOD(graveyard, "a shared value is given back with its record") {
    brokers.fail_request(every_produce, broker_errc::topic_authorization_failed);
    producer sender{settings};
    sender.partitions_for("t");
    const auto value = std::make_shared<std::string>(10'000, 'v');
    REQUIRE_FALSE(sender.send_shared({"t", "k", *value, {{"h", "1"}}, 0, timestamp{1ms}}, value, bury()));
    CHECK(dead.wait_for(1) == texts{"t k " + *value + " h=1 at 1"});
}

TEST_CASE_METHOD(graveyard, "the records that a broker names as bad are given back, and the others are not") {
    brokers.add_codec(lz4_compressor{});
    brokers.create_topic("keyed", {.compacted = true});
    settings.linger = 1h;
    settings.delivery_timeout = 2h;
    basic_producer<with_lz4> sender{settings};
    sender.partitions_for("keyed");
    const auto send = [&](bytes_view key, std::string_view value) {
        REQUIRE_FALSE(sender.send({.topic = "keyed", .key = key, .value = value, .timestamp = timestamp{1ms}}, bury()));
    };
    send(std::nullopt, "a");
    send("k", "b");
    send(std::nullopt, "c");
    send("k", "d");
    SECTION("when those arrive") {
        CHECK(sender.flush() == broker_errc::invalid_record);
        CHECK(dead.all() == texts{"keyed null a at 1", "nothing", "keyed null c at 1", "nothing"});
    }
    SECTION("unless those fail later") {
        brokers.fail_request({.api = api_key::produce, .skip = 1}, broker_errc::topic_authorization_failed);
        CHECK(sender.flush() == broker_errc::invalid_record);
        CHECK(dead.all() == texts{"keyed null a at 1", "keyed k b at 1", "keyed null c at 1", "keyed k d at 1"});
    }
}

TEST_CASE_METHOD(graveyard, "a staged record that its partitioner fails is given back") {
    struct picky {
        static std::int32_t partition(const partition_context& given) { return *given.key == "bad" ? 99 : 0; }
    };
    struct policies : default_policies {
        using partitioner = picky;
    };
    brokers.hold_request({.api = api_key::metadata, .count = always});
    basic_producer<policies> sender{settings};
    for (const char* key : {"good", "bad", "good"})
        REQUIRE_FALSE(sender.send({.topic = "t", .key = key, .value = "v", .timestamp = timestamp{1ms}}, bury()));
    brokers.clear_faults();
    brokers.release_requests();
    CHECK(sender.flush() == errc::unknown_partition);
    CHECK(dead.all() == texts{"t bad v at 1", "nothing", "nothing"});
}

TEST_CASE_METHOD(graveyard, "interceptors and on_error are given the record, as it left the interceptors") {
    struct watcher {
        static void on_send(record& item, send_context& context) { context.add_header(item, "seen", "yes"); }
        void on_outcome(error_code error, const delivery& of) const { test->bury()(error, of); }
        graveyard* test = nullptr;
    };
    struct policies : default_policies {
        using interceptors = interceptor_chain<watcher>;
    };
    brokers.deny_topic("t");
    settings.on_error = bury();
    basic_producer<policies> sender{settings, {.interceptors = watcher{this}}};
    CHECK(sender.send({.topic = "no good", .value = "refused", .timestamp = timestamp{2ms}}) == errc::invalid_topic);
    REQUIRE_FALSE(sender.send({.topic = "t", .value = "v", .timestamp = timestamp{1ms}}));
    CHECK(dead.wait_for(3) ==
          texts{"no good null refused seen=yes at 2", "t null v seen=yes at 1", "t null v seen=yes at 1"});
}

TEST_CASE_METHOD(graveyard,
                 "a kept copy of an outcome has no record, but the result of a call that waited for it has") {
    brokers.deny_topic("t");
    const record denied{.topic = "t", .value = "v", .timestamp = timestamp{1ms}};
    const record refused{.topic = "", .value = "w", .timestamp = timestamp{1ms}};
    std::vector<delivery> kept;
    {
        producer sender{settings};
        REQUIRE_FALSE(sender.send(denied, note()));
        error_code error;
        for (const record& each : {denied, refused}) kept.push_back(sender.send_and_wait(each, error));
        for (const record& each : {denied, refused}) sender.async_send(each, note());
        outcomes.wait_for(3);
    }
    for (const told& each : outcomes.all()) dead.add(in_words(each.outcome.failed_record()));
    CHECK_THAT(dead.all(), Catch::Matchers::UnorderedEquals(texts{"nothing", "t null v at 1", " null w at 1"}));
    CHECK(in_words(kept.at(0).failed_record()) == "t null v at 1");
    CHECK(in_words(kept.at(1).failed_record()) == " null w at 1");
}

TEST_CASE_METHOD(graveyard, "a copy of an outcome has its record while its own callback runs") {
    brokers.deny_topic("t");
    std::optional<delivery> previous;
    producer sender{settings};
    const auto by_value = [&](error_code /*error*/, delivery copy) {
        dead.add(in_words(copy.failed_record()));
        if (previous) dead.add(in_words(previous->failed_record()));
        previous = std::move(copy);
    };
    for (const char* value : {"a", "b"})
        REQUIRE_FALSE(sender.send({.topic = "t", .value = value, .timestamp = timestamp{1ms}}, by_value));
    CHECK(dead.wait_for(3) == texts{"t null a at 1", "t null b at 1", "nothing"});
}

TEST_CASE_METHOD(graveyard, "an interceptor that sends every failed record on ends when that is refused too") {
    struct forwarder {
        void on_outcome(error_code /*error*/, const delivery& of) const { (*forward)(of.failed_record()); }
        std::function<void(std::optional<owned_record>)>* forward = nullptr;
    };
    struct policies : default_policies {
        using interceptors = interceptor_chain<forwarder>;
    };
    std::function<void(std::optional<owned_record>)> forward;
    basic_producer<policies> sender{settings, {.interceptors = forwarder{&forward}}};
    forward = [&](const std::optional<owned_record>& failed) {
        dead.add(in_words(failed));
        if (failed) CHECK(sender.try_send_serialized(*failed) == errc::invalid_topic);
    };
    CHECK(sender.send({.topic = "", .value = "v", .timestamp = timestamp{1ms}}) == errc::invalid_topic);
    CHECK(dead.all() == texts{" null v at 1", "nothing"});
}

TEST_CASE("the dead letters of a whole buffer find room") {
    fixture test{{.auto_create_topics = false}};
    test.brokers.create_topic("dead");
    test.settings.buffer_memory_bytes = 1 << 20;
    producer sender{test.settings};
    if (GENERATE(true, false)) sender.partitions_for("dead");
    std::size_t refused = 0;
    const auto forward = [&](error_code /*error*/, const delivery& of) {
        owned_record dead = of.failed_record().value();
        dead.topic = "dead";
        dead.headers.push_back({"error", "purged"});
        if (sender.try_send_serialized(dead)) ++refused;
    };
    const std::string value(1000, 'x');
    std::size_t sent = 0;
    while (!sender.try_send({.topic = "missing", .value = value}, forward)) ++sent;
    CHECK(sent > 400);
    CHECK(sender.purge() == sent);
    CHECK(sender.close() == errc::purged);
    CHECK(refused == 0);
    CHECK(test.stored(0, "dead").size() == sent);
}

struct dead_letters : fixture {
    dead_letters() {
        brokers.create_topic("dead");
        brokers.fail_request({.api = api_key::produce, .topic = "t", .count = always}, broker_errc::invalid_record);
        settings.linger = 1h;  // So nothing fails before the close.
        settings.delivery_timeout = 2h;
    }

    inbox<error_code> refusals;
};

TEST_CASE_METHOD(dead_letters, "a close delivers the dead letters of the records that fail during it") {
    producer sender{settings};
    const auto forward = [&](error_code /*error*/, const delivery& of) {
        owned_record dead = of.failed_record().value();
        dead.topic = "dead";
        refusals.add(sender.try_send_serialized(dead, note()));
    };
    writer own = sender.make_writer();
    REQUIRE_FALSE(sender.send({.topic = "t", .value = "0", .partition = 0}, forward));
    REQUIRE_FALSE(own.try_send({.topic = "t", .value = "1", .partition = 0}, forward));
    CHECK(sender.close() == broker_errc::invalid_record);
    CHECK(refusals.all() == std::vector<error_code>(2));
    CHECK(stored(0, "dead") == texts{"0", "1"});
    CHECK(outcomes.all().size() == 2);
    CHECK(sender.stats().failed_in_close == 2);
}

TEST_CASE_METHOD(dead_letters, "a close takes no other send, so sending again and again cannot keep it from ending") {
    producer sender{settings};
    std::function<void(error_code, const delivery&)> again = [&](error_code /*error*/, const delivery& of) {
        refusals.add(sender.try_send({.topic = of.topic(), .value = "again"}, again));
    };
    SECTION("after a failure") {
        REQUIRE_FALSE(sender.send({.topic = "t", .value = "first"}, again));
        CHECK(sender.close() == broker_errc::invalid_record);
        CHECK(refusals.all() == std::vector<error_code>{{}, errc::closed});
    }
    SECTION("after a success") {
        REQUIRE_FALSE(sender.send({.topic = "dead", .value = "first"}, again));
        CHECK_FALSE(sender.close());
        CHECK(refusals.all() == std::vector<error_code>{errc::closed});
    }
    SECTION("once its time is up") {
        brokers.hold_request({.api = api_key::produce, .topic = "dead"});
        REQUIRE_FALSE(sender.send({.topic = "dead", .value = "first"}, again));
        CHECK(sender.close(10ms) == errc::timed_out);
        CHECK(refusals.all() == std::vector<error_code>{errc::closed});
    }
}

}  // namespace producer_tests::failed_records
