#include "wire_client.hpp"

namespace mock_test {

// Speaks one of the two protocols for transactional id "x". Broker 0 leads the partition and coordinates.
struct transacting : one_partition {
    explicit transacting(bool use_v2, std::int16_t first_epoch = 0)
        : one_partition(
              {.transaction_version = static_cast<std::int16_t>(use_v2 ? 2 : 1), .first_producer_epoch = first_epoch}),
          v2(use_v2) {
        const auto reply = init();
        self = {reply.producer_id, reply.producer_epoch, 0, true};
    }

    wire::init_producer_id_reply init(std::int64_t id = -1, std::int16_t epoch = -1) {
        return client.call<wire::init_producer_id_reply>(5, wire::init_producer_id_request{"x", 60'000, id, epoch});
    }

    broker_errc write_unannounced(const std::string& value) {
        const bytes batch = batch_of({value}, self);
        auto request = produce_to("t", 0, batch);
        request.transactional_id = "x";
        const broker_errc error = client.produce(request, v2 ? 12 : 11).error;
        if (error == broker_errc::none) ++self.base_sequence;
        return error;
    }

    std::vector<wire::partition_error> announce(const std::vector<std::int32_t>& partitions) {
        const wire::add_partitions_to_txn_request add{"x", self.producer_id, self.producer_epoch, {{"t", partitions}}};
        return client.call<wire::add_partitions_to_txn_reply>(3, add).topics.at(0).partitions;
    }

    broker_errc write(const std::string& value) {
        if (!v2) announce({0});
        return write_unannounced(value);
    }

    broker_errc end_as(const batch_identity& who, bool commit) {
        const auto reply = client.call<wire::end_txn_reply>(
            v2 ? 5 : 4, wire::end_txn_request{"x", who.producer_id, who.producer_epoch, commit});
        if (v2 && reply.error == broker_errc::none && reply.producer_epoch != self.producer_epoch) {
            self = {reply.producer_id, reply.producer_epoch, 0, true};
        }
        return reply.error;
    }

    broker_errc end(bool commit) { return end_as(self, commit); }

    broker_errc send_offset(std::int64_t offset, std::int32_t broker = 2) {
        if (!v2) {
            client.call<wire::add_offsets_to_txn_reply>(
                4, wire::add_offsets_to_txn_request{"x", self.producer_id, self.producer_epoch, "g"});
        }
        wire::txn_offset_commit_request request{"x", "g", self.producer_id, self.producer_epoch};
        request.topics = {{"t", {{0, offset}}}};
        const auto reply = wire_client{cluster, broker}.call<wire::txn_offset_commit_reply>(v2 ? 5 : 4, request);
        return reply.topics.at(0).partitions.at(0).error;
    }

    texts committed() const { return stored(isolation::read_committed); }

    bool v2;
    batch_identity self;
};

TEST_CASE("read_committed sees what was committed, and stops at an open transaction") {
    transacting txn{GENERATE(false, true)};
    CHECK(txn.write("aborted") == broker_errc::none);
    CHECK(txn.end(false) == broker_errc::none);
    CHECK(txn.write("committed") == broker_errc::none);
    txn.client.produce(batch_of({"plain"}));
    CHECK(txn.committed().empty());
    CHECK(txn.end(true) == broker_errc::none);
    CHECK(txn.committed() == texts{"committed", "plain"});
    CHECK(txn.cluster.records("t").at(1).offset == 2);
    CHECK(txn.self.producer_epoch == (txn.v2 ? 2 : 0));
}

TEST_CASE("an end may be repeated, but not reversed") {
    transacting txn{GENERATE(false, true)};
    CHECK(txn.end(true) == broker_errc::invalid_txn_state);
    txn.write("a");
    const batch_identity during = txn.self;
    CHECK(txn.end(true) == broker_errc::none);
    CHECK(txn.end_as(during, true) == broker_errc::none);
    CHECK(txn.end_as(during, false) == broker_errc::invalid_txn_state);
}

TEST_CASE("a late EndTxn ends the next transaction under the old protocol only") {
    transacting txn{GENERATE(false, true)};
    txn.write("first");
    const batch_identity during = txn.self;
    txn.end(true);
    txn.write("second");
    CHECK(txn.end_as(during, true) == (txn.v2 ? broker_errc::producer_fenced : broker_errc::none));
    CHECK(txn.committed().size() == (txn.v2 ? 1 : 2));
}

TEST_CASE("under the old protocol a partition must be added first, and all are added or none") {
    transacting txn{false};
    const auto errors = txn.announce({0, 1});
    CHECK(errors.at(0).error == broker_errc::operation_not_attempted);
    CHECK(errors.at(1).error == broker_errc::unknown_topic_or_partition);
    CHECK(txn.write_unannounced("a") == broker_errc::transaction_abortable);
}

TEST_CASE("a new instance aborts the open transaction and fences the old one") {
    transacting txn{GENERATE(false, true)};
    txn.write("a");
    CHECK(txn.init().error == broker_errc::concurrent_transactions);
    CHECK(txn.init().producer_epoch == 2);
    CHECK(txn.write("b") == broker_errc::invalid_producer_epoch);
    CHECK(txn.end(true) == broker_errc::producer_fenced);
    CHECK(txn.init(txn.self.producer_id, txn.self.producer_epoch).error == broker_errc::producer_fenced);
    CHECK(txn.committed().empty());
}

TEST_CASE("an epoch bump may be asked for twice") {
    transacting txn{false};
    CHECK(txn.init(txn.self.producer_id, 0).producer_epoch == 1);
    CHECK(txn.init(txn.self.producer_id, 0).producer_epoch == 1);
}

TEST_CASE("an expired transaction cannot commit") {
    transacting txn{GENERATE(false, true)};
    txn.write("a");
    txn.cluster.expire_transaction("x");
    CHECK(txn.end(true) == (txn.v2 ? broker_errc::invalid_txn_state : broker_errc::producer_fenced));
    CHECK(txn.end(false) == (txn.v2 ? broker_errc::none : broker_errc::producer_fenced));
    CHECK(txn.committed().empty());
}

TEST_CASE("offsets for an expired transaction meet a stale epoch, and under the new protocol an abort mends that") {
    transacting txn{GENERATE(false, true)};
    const bool had_offsets = GENERATE(false, true);
    CHECK((had_offsets ? txn.send_offset(3) : txn.write("a")) == broker_errc::none);
    txn.cluster.expire_transaction("x");
    CHECK(txn.send_offset(5) == broker_errc::invalid_producer_epoch);
    CHECK(txn.end(false) == (txn.v2 ? broker_errc::none : broker_errc::producer_fenced));
    CHECK(!txn.cluster.committed_offset("g", "t", 0));
    CHECK(txn.send_offset(7) == (txn.v2 ? broker_errc::none : broker_errc::invalid_producer_epoch));
}

TEST_CASE("offsets for a transaction that expired in the last epoch meet a stale producer id") {
    transacting txn{true, INT16_MAX - 1};
    txn.write("a");
    txn.cluster.expire_transaction("x");
    CHECK(txn.send_offset(5) == broker_errc::invalid_producer_id_mapping);
    CHECK(txn.end(false) == broker_errc::none);
    CHECK(txn.send_offset(7) == broker_errc::none);
}

TEST_CASE("a wiped cluster has no transactions and no offsets") {
    transacting txn{GENERATE(false, true)};
    txn.send_offset(5);
    txn.end(true);
    CHECK(txn.write("open") == broker_errc::none);
    txn.cluster.wipe();
    CHECK(!txn.cluster.committed_offset("g", "t", 0));
    const wire::end_txn_request commit{"x", txn.self.producer_id, txn.self.producer_epoch, true};
    CHECK(wire_client{txn.cluster, 0}.call<wire::end_txn_reply>(txn.v2 ? 5 : 4, commit).error ==
          broker_errc::invalid_producer_id_mapping);
}

TEST_CASE("the coordinator aborts a transaction when its timeout has passed") {
    wire::mock::cluster_state cluster{{}};
    wire::mock::transaction_coordinator coordinator{cluster};
    CHECK(coordinator.init("x", 16min, {}).error == broker_errc::invalid_transaction_timeout);
    const auto producer = coordinator.init("x", 1s, {}).producer;
    CHECK(coordinator.add("x", producer, {"t", 0}) == broker_errc::none);
    coordinator.advance(timestamp{1000ms});
    CHECK(coordinator.verify("x", producer, {"t", 0}) == broker_errc::none);
    coordinator.advance(timestamp{1001ms});
    CHECK(coordinator.verify("x", producer, {"t", 0}) == broker_errc::producer_fenced);
}

TEST_CASE("the last epoch rolls over into a new producer id") {
    transacting txn{true, INT16_MAX - 1};
    txn.write("a");
    const batch_identity during = txn.self;
    CHECK(txn.end(true) == broker_errc::none);
    CHECK((txn.self.producer_id != during.producer_id && txn.self.producer_epoch == 0));
    CHECK(txn.end_as(during, true) == broker_errc::none);
    CHECK(txn.write("b") == broker_errc::none);
}

TEST_CASE("offsets count once their transaction commits") {
    transacting txn{GENERATE(false, true)};
    CHECK(txn.send_offset(5, 1) == broker_errc::not_coordinator);
    CHECK(txn.send_offset(5) == broker_errc::none);
    txn.end(false);
    txn.cluster.move_group_coordinator(1);
    CHECK(txn.send_offset(7, 1) == broker_errc::none);
    CHECK(!txn.cluster.committed_offset("g", "t", 0));
    txn.end(true);
    CHECK(txn.cluster.committed_offset("g", "t", 0) == 7);
}

TEST_CASE("a coordinator that has moved is found again") {
    transacting txn{true};
    txn.cluster.move_transaction_coordinator(1);
    CHECK(txn.end(false) == broker_errc::not_coordinator);
    const wire::find_coordinator_request find{"x", wire::coordinator_type::transaction, {"x"}};
    CHECK(txn.client.call<wire::find_coordinator_reply>(3, find).port == txn.cluster.port(1));
    CHECK(txn.client.call<wire::find_coordinator_reply>(6, find).coordinators.at(0).node == 1);
    txn.cluster.stop_broker(1);
    CHECK(txn.client.call<wire::find_coordinator_reply>(1, find).error == broker_errc::coordinator_not_available);
}

}  // namespace mock_test
