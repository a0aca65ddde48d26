#include "fixture.hpp"

namespace producer_tests::transactions {

struct transactional : fixture {
    explicit transactional(int version) : fixture({.transaction_version = static_cast<std::int16_t>(version)}) {
        settings.transactional_id = "mover";
    }

    producer begun() const {
        producer sender{settings};
        REQUIRE_FALSE(sender.init_transactions());
        REQUIRE_FALSE(sender.begin_transaction());
        return sender;
    }

    texts visible(std::int32_t partition = 0) const { return stored(partition, "t", isolation::read_committed); }
};

TEST_CASE("a transaction is visible whole, with its offsets, or not at all") {
    transactional with{GENERATE(1, 2)};
    producer sender = with.begun();
    for (const bool commit : {false, true}) {
        for (const std::int32_t partition : {0, 1}) with.send_numbers(sender, 0, 3, partition);
        REQUIRE_FALSE(sender.send_offsets_to_transaction({{"t", 2, 42}}, {"readers"}));
        REQUIRE_FALSE(sender.flush());
        CHECK(with.visible().empty());
        REQUIRE_FALSE((commit ? sender.commit_transaction() : sender.abort_transaction()));
        CHECK(with.brokers.committed_offset("readers", "t", 2).has_value() == commit);
        REQUIRE_FALSE(sender.begin_transaction());
    }
    CHECK_FALSE(sender.commit_transaction());  // An empty one.
    CHECK(with.visible(0) == numbers(0, 3));
    CHECK(with.visible(1) == numbers(0, 3));
}

TEST_CASE("a call out of order names the state") {
    transactional with{2};
    producer sender{with.settings};
    CHECK(sender.begin_transaction() == errc::transactions_uninitialized);
    REQUIRE_FALSE(sender.init_transactions());
    CHECK(sender.send({.topic = "t"}) == errc::no_transaction);
    CHECK(sender.commit_transaction() == errc::no_transaction);
    REQUIRE_FALSE(sender.begin_transaction());
    CHECK(sender.begin_transaction() == errc::transaction_open);
    with.settings.transactional_id.clear();
    CHECK(producer{with.settings}.init_transactions() == errc::not_transactional);
}

TEST_CASE("a commit fails if a record did, and after an abort the next one works") {
    transactional with{GENERATE(1, 2)};
    producer sender = with.begun();
    with.send_numbers(sender, 10, 13);
    SECTION("refused by send") { CHECK(sender.send({.topic = "bad name"})); }
    SECTION("refused by the broker") {
        with.brokers.fail_request({.api = api_key::produce, .partition = 1}, broker_errc::invalid_record);
        REQUIRE_FALSE(sender.send({.topic = "t", .partition = 1}));
    }
    const error_code error = sender.commit_transaction();
    REQUIRE(error);
    CHECK(remedy_for(error) == remedy::abort);
    REQUIRE_FALSE(sender.abort_transaction());

    transaction_guard next{sender};
    with.send_numbers(sender, 0, 3);
    REQUIRE_FALSE(next.commit());
    CHECK(with.visible() == numbers(0, 3));
}

TEST_CASE("a guard aborts unless it was committed, and so does close") {
    transactional with{GENERATE(1, 2)};
    producer sender{with.settings};
    REQUIRE_FALSE(sender.init_transactions());
    {
        const transaction_guard forgotten{sender};
        sender.send_and_wait({.topic = "t", .partition = 0});
    }
    REQUIRE_FALSE(sender.begin_transaction());
    with.send_numbers(sender, 0, 1);
    CHECK(sender.close() != errc::timed_out);
    with.settings.transactional_id.clear();
    producer{with.settings}.send_and_wait({.topic = "t", .value = "plain", .partition = 0});
    CHECK(with.visible() == texts{"plain"});
}

TEST_CASE("a guard leaves a later transaction alone") {
    transactional with{2};
    producer sender{with.settings};
    REQUIRE_FALSE(sender.init_transactions());
    {
        transaction_guard guard{sender};
        REQUIRE_FALSE(sender.commit_transaction());
        REQUIRE_FALSE(sender.begin_transaction());
        with.send_numbers(sender, 0, 1);
        CHECK(guard.commit() == errc::no_transaction);
    }
    REQUIRE_FALSE(sender.commit_transaction());
    CHECK(with.visible() == numbers(0, 1));
}

TEST_CASE("a consumer's generation is refused where the broker could not check it") {
    transactional with{1};
    with.brokers.limit_versions(api_key::txn_offset_commit, 0, 2);
    producer sender = with.begun();
    CHECK(sender.send_offsets_to_transaction({{"t", 0, 1}}, {"readers", 7, "member"}) == errc::unsupported_broker);
    CHECK_THAT(sender.last_cause(), ContainsSubstring("2.5"));
    CHECK(remedy_for(sender.commit_transaction()) == remedy::abort);
    REQUIRE_FALSE(sender.abort_transaction());
    REQUIRE_FALSE(sender.begin_transaction());
    CHECK_FALSE(sender.send_offsets_to_transaction({{"t", 0, 1}}, {"readers"}));
}

TEST_CASE("under v2, offsets for a transaction that has timed out call for an abort") {
    transactional with{2};
    producer sender = with.begun();
    sender.send_and_wait({.topic = "t", .partition = 0});
    with.brokers.expire_transaction("mover");
    CHECK(remedy_for(sender.send_offsets_to_transaction({{"t", 0, 1}}, {"readers"})) == remedy::abort);
    REQUIRE_FALSE(sender.abort_transaction());
    REQUIRE_FALSE(sender.begin_transaction());
    with.send_numbers(sender, 0, 1);
    REQUIRE_FALSE(sender.commit_transaction());
    CHECK(with.visible() == numbers(0, 1));
}

TEST_CASE("an abort ends a join that the coordinator stored and then disowned") {
    transactional with{1};
    producer sender = with.begun();
    const request_filter joins{.api = api_key::add_partitions_to_txn, .count = always};
    with.brokers.fail_reply(joins, GENERATE(broker_errc::coordinator_not_available, broker_errc::not_coordinator));
    with.send_numbers(sender, 0, 1);
    REQUIRE(with.brokers.wait_for_requests({.api = api_key::add_partitions_to_txn}));
    REQUIRE_FALSE(sender.abort_transaction());
    CHECK(with.brokers.requests({.api = api_key::end_txn, .count = always}).size() == 1);
}

TEST_CASE("a second producer fences the first") {
    transactional with{GENERATE(1, 2)};
    producer first = with.begun();
    first.send_and_wait({.topic = "t", .partition = 0});
    const producer second = with.begun();
    const error_code error = first.commit_transaction();
    REQUIRE(error);
    CHECK(remedy_for(error) == remedy::give_up);
    CHECK(with.visible().empty());
}

TEST_CASE("an end keeps its deadline while the coordinator is away, and can be called again") {
    transactional with{GENERATE(1, 2)};
    const bool commit = GENERATE(false, true);
    producer sender = with.begun();
    const auto end = [&](timeout limit) {
        return commit ? sender.commit_transaction(limit) : sender.abort_transaction(limit);
    };
    sender.send_and_wait({.topic = "t", .partition = 1});
    with.brokers.stop_broker(0);
    CHECK(remedy_for(end(50ms)) == remedy::call_again);
    CHECK(sender.begin_transaction() == (commit ? errc::transaction_committing : errc::transaction_aborting));
    with.brokers.move_transaction_coordinator(2);
    REQUIRE_FALSE(end(30s));
    CHECK(with.visible(1).size() == (commit ? 1 : 0));
}

TEST_CASE("an abort after a join without an answer leaves the producer usable") {
    transactional with{1};
    producer sender = with.begun();
    const request_filter joins{.api = api_key::add_partitions_to_txn, .count = always};
    SECTION("it took effect") { with.brokers.drop_reply(joins); }
    SECTION("it did not") { with.brokers.drop_request(joins); }
    with.send_numbers(sender, 10, 11);
    REQUIRE(with.brokers.wait_for_requests({.api = api_key::add_partitions_to_txn}));
    REQUIRE_FALSE(sender.abort_transaction());
    with.brokers.clear_faults();

    REQUIRE_FALSE(sender.begin_transaction());
    with.send_numbers(sender, 0, 3);
    REQUIRE_FALSE(sender.commit_transaction());
    CHECK(with.visible() == numbers(0, 3));
}

TEST_CASE("an EndTxn that arrives late does not end the next transaction") {
    transactional with{GENERATE(1, 2)};
    with.settings.request_timeout = 300ms;
    producer sender = with.begun();
    with.brokers.hold_request({.api = api_key::end_txn});
    with.send_numbers(sender, 0, 1);
    REQUIRE_FALSE(sender.commit_transaction());

    REQUIRE_FALSE(sender.begin_transaction());
    sender.send_and_wait({.topic = "t", .value = "to be aborted", .partition = 0});
    with.brokers.release_requests();
    REQUIRE_FALSE(sender.abort_transaction());
    CHECK(with.visible() == numbers(0, 1));
}

}  // namespace producer_tests::transactions
