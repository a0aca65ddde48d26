// Topics and clusters that are made anew under a running producer.

#include <future>
#include <optional>

#include "fixture.hpp"

namespace producer_tests::new_log {

/// Produce names topics by id from version 13 on.
struct either_produce : fixture {
    either_produce() { brokers.limit_versions(api_key::produce, 3, static_cast<std::int16_t>(GENERATE(12, 13))); }

    static delivery write(producer& sender, std::string_view value, std::string_view topic = "t") {
        return sender.send_and_wait({.topic = topic, .value = value, .partition = 0});
    }
};

TEST_CASE_METHOD(either_produce, "after a wipe, a producer is not taken for the one that now has its id") {
    const bool same_topic = GENERATE(false, true);
    producer old{settings};
    write(old, "before");
    brokers.wipe();
    producer newcomer{settings};
    const std::string topic = same_topic ? "t" : "other";
    for (const char* value : {"a", "b"}) write(newcomer, value, topic);

    CHECK(write(old, "after", topic).offset() == 2);
    CHECK(stored(0, topic) == texts{"a", "b", "after"});
    const std::vector<stored_record> all = brokers.records(topic);
    CHECK(all.back().producer_id != all.front().producer_id);
    CHECK(all.back().sequence == 0);
    CHECK_FALSE(old.close());
    CHECK(unheard.all().empty());
}

TEST_CASE_METHOD(either_produce, "a plain reconnect keeps the producer id") {
    producer sender{settings};
    write(sender, "0");
    for (const std::int32_t broker : {0, 1, 2}) brokers.close_connections(broker);
    write(sender, "1");
    const std::vector<stored_record> both = brokers.records("t");
    CHECK(both.at(1).producer_id == both.at(0).producer_id);
    CHECK(both.at(1).sequence == 1);
}

TEST_CASE_METHOD(either_produce, "a topic that is made anew brings a new producer id, and is no loss") {
    producer sender{settings};
    write(sender, "0");
    const std::int64_t first_id = brokers.records("t").at(0).producer_id;
    brokers.delete_topic("t");
    brokers.create_topic("t");
    CHECK(write(sender, "1").offset() == 0);
    REQUIRE(sender.metadata().wait_for_update(sender.metadata().request_update(), 30s));
    write(sender, "2");
    CHECK(brokers.records("t").back().producer_id != first_id);
    CHECK_FALSE(sender.close());
    CHECK(unheard.all().empty());
}

TEST_CASE_METHOD(either_produce, "an offset that is given out again by the same log is a loss") {
    producer sender{settings};
    write(sender, "0");
    brokers.truncate_log("t", 0, 0);
    write(sender, "1");
    CHECK_FALSE(sender.close());
    REQUIRE(unheard.all().size() == 1);
    CHECK(unheard.all().at(0).error == errc::records_lost);
}

TEST_CASE_METHOD(fixture, "a batch that was in doubt when its cluster was wiped is not said to be written") {
    producer old{settings};
    old.send_and_wait({.topic = "t", .partition = 0});
    brokers.fail_request({.api = api_key::metadata, .count = always}, broker_errc::unknown_server_error);
    brokers.hold_request(next_produce);
    send_numbers(old, 0, 1);
    REQUIRE(brokers.wait_for_requests({.api = api_key::produce, .count = 2}));
    brokers.wipe();
    brokers.create_topic("t");
    brokers.clear_faults();
    CHECK(outcomes.wait_for(1).at(0).outcome.persistence() == persistence::possibly_written);
    CHECK(old.send_and_wait({.topic = "t", .partition = 0}).offset() == 0);
}

TEST_CASE_METHOD(fixture, "without topic ids, a batch that is taken for a stranger's is not said to be written") {
    brokers.limit_versions(api_key::metadata, 1, 9);

    producer old{settings};
    old.send_and_wait({.topic = "t", .partition = 0});
    brokers.hold_request(next_produce);
    REQUIRE_FALSE(old.send({.topic = "t", .partition = 0, .timestamp = timestamp{1000ms}}, note()));
    REQUIRE(brokers.wait_for_requests({.api = api_key::produce, .count = 2}));

    std::promise<void> go_on;
    boost::asio::post(old.get_executor(), [held = go_on.get_future()] { held.wait(); });
    brokers.wipe();
    brokers.create_topic("t");
    brokers.clear_faults();
    producer newcomer{settings};
    for (const char* value : {"a", "b"}) newcomer.send_and_wait({.topic = "t", .value = value, .partition = 0});
    go_on.set_value();

    CHECK(outcomes.wait_for(1).at(0).outcome.persistence() == persistence::possibly_written);
    old.send_and_wait({.topic = "t", .value = "c", .partition = 0});
    CHECK(stored() == texts{"a", "b", "c"});
}

TEST_CASE_METHOD(fixture, "without topic ids, the brokers' time on a repeated batch is no sign of a stranger") {
    brokers.limit_versions(api_key::metadata, 1, 9);
    brokers.create_topic("stamped", {.log_append_time = true});
    producer sender{settings};
    brokers.hold_request(next_produce);
    REQUIRE_FALSE(sender.send({.topic = "stamped", .timestamp = timestamp{1000ms}}, note()));
    REQUIRE(brokers.wait_for_requests(next_produce));
    for (const std::int32_t broker : {0, 1, 2}) brokers.close_connections(broker);
    CHECK_FALSE(outcomes.wait_for(1).at(0).error);
}

TEST_CASE("keys that are sent while their topic is missing are placed by the partitions that it comes back with") {
    fixture with{{.auto_create_topics = false}};
    const std::int32_t count = GENERATE(1, 7);
    producer sender{with.settings};
    sender.send_and_wait({.topic = "t"});
    with.brokers.delete_topic("t");
    for (int i = 0; i < 2; ++i) REQUIRE(sender.metadata().wait_for_update(sender.metadata().request_update(), 30s));
    for (const std::string& key : numbers(0, 50)) {
        for (const char* topic : {"t", "control"})
            REQUIRE_FALSE(sender.send({.topic = topic, .key = key, .value = key}));
    }
    for (const char* topic : {"t", "control"}) with.brokers.create_topic(topic, {.partitions = count});
    REQUIRE_FALSE(sender.flush());
    for (std::int32_t partition = 0; partition < count; ++partition)
        CHECK(with.stored(partition) == with.stored(partition, "control"));
}

struct in_transaction : fixture {
    in_transaction() : fixture({.transaction_version = static_cast<std::int16_t>(GENERATE(1, 2))}) {
        settings.transactional_id = "mover";
        sender.emplace(settings);
        REQUIRE_FALSE(sender->init_transactions());
        REQUIRE_FALSE(sender->begin_transaction());
        for (const char* value : {"a", "b"}) sender->send_and_wait({.topic = "t", .value = value, .partition = 0});
    }

    error_code add_and_commit(std::string_view topic) {
        const error_code refusal = sender->send({.topic = topic, .value = "last", .partition = 0});
        return refusal ? refusal : sender->commit_transaction();
    }

    void redo(std::string_view topic) {
        REQUIRE_FALSE(sender->abort_transaction());
        REQUIRE_FALSE(sender->begin_transaction());
        REQUIRE_FALSE(add_and_commit(topic));
    }

    texts visible(std::string_view topic) const { return stored(0, topic, isolation::read_committed); }

    std::optional<producer> sender;
};

TEST_CASE_METHOD(in_transaction, "a transaction whose first records are gone does not commit") {
    SECTION("lost by a broker") { brokers.truncate_log("t", 0, 0); }
    SECTION("deleted with their topic") {
        brokers.delete_topic("t");
        brokers.create_topic("t");
    }
    SECTION("wiped with their cluster") { brokers.wipe(); }
    CHECK(remedy_for(add_and_commit("t")) == remedy::abort);
    redo("t");
    CHECK(visible("t") == texts{"last"});
}

TEST_CASE_METHOD(in_transaction, "nor does one that sends no more, if kurier can know") {
    std::optional<producer> stranger;
    SECTION("its topic is missing") {
        brokers.delete_topic("t");
        for (int i = 0; i < 2; ++i)
            REQUIRE(sender->metadata().wait_for_update(sender->metadata().request_update(), 30s));
    }
    SECTION("after a wipe, another has its id") {
        brokers.wipe();
        stranger.emplace(settings);
        REQUIRE_FALSE(stranger->init_transactions());
        REQUIRE_FALSE(stranger->begin_transaction());
        stranger->send_and_wait({.topic = "t", .partition = 0});
    }
    const error_code error = sender->commit_transaction();
    CHECK((error && remedy_for(error) == remedy::abort));
    if (stranger) CHECK(visible("t").empty());
}

TEST_CASE_METHOD(in_transaction, "a topic that is made anew between transactions fails none") {
    REQUIRE_FALSE(sender->commit_transaction());
    brokers.delete_topic("t");
    brokers.create_topic("t");
    REQUIRE_FALSE(sender->begin_transaction());
    CHECK_FALSE(add_and_commit("t"));
    CHECK(visible("t") == texts{"last"});
}

TEST_CASE_METHOD(in_transaction, "a transactional producer goes on after a wipe, from sequence 0") {
    const std::string topic = GENERATE("t", "other");
    REQUIRE_FALSE(sender->commit_transaction());
    brokers.wipe();
    REQUIRE_FALSE(sender->begin_transaction());
    if (const error_code error = add_and_commit(topic)) {
        REQUIRE(remedy_for(error) == remedy::abort);
        redo(topic);
    }
    CHECK(visible(topic) == texts{"last"});
    CHECK(brokers.records(topic).at(0).sequence == 0);
}

TEST_CASE_METHOD(fixture, "a deleted topic is created again only when something waits for it") {
    producer sender{settings};
    sender.send_and_wait({.topic = "t"});
    brokers.delete_topic("t");
    for (int i = 0; i < 3; ++i) REQUIRE(sender.metadata().wait_for_update(sender.metadata().request_update(), 30s));
    CHECK(sender.cluster().topics().empty());
    CHECK_THROWS(brokers.records("t"));
    CHECK(sender.send_and_wait({.topic = "t", .partition = 0}).offset() == 0);
}

TEST_CASE_METHOD(fixture, "a partition that was just added can be sent to at once") {
    producer sender{settings};
    CHECK(sender.partitions_for("t").size() == 3);
    brokers.grow_topic("t", 4);
    send_numbers(sender, 0, 3, 3);
    REQUIRE_FALSE(sender.flush());
    CHECK(stored(3) == numbers(0, 3));
}

TEST_CASE_METHOD(fixture, "a partition that fresh metadata lacks fails its records, and holds up no other") {
    producer sender{settings};
    if (GENERATE(false, true)) sender.partitions_for("t");
    send_numbers(sender, 0, 1, 3);
    send_numbers(sender, 0, 1, 0);
    const std::vector<told> both = outcomes.wait_for(2);
    CHECK_FALSE(both[0].error);
    CHECK(both[1].error == errc::unknown_partition);
    CHECK(both[1].outcome.partition() == 3);
    CHECK_THAT(both[1].cause(), ContainsSubstring("has 3 partitions"));
    CHECK(sender.send({.topic = "t", .partition = INT32_MAX}) == errc::unknown_partition);
}

}  // namespace producer_tests::new_log
