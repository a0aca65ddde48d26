// A cluster that starts, and one that starts afresh.

#include <pthread.h>
#include <unistd.h>

#include <csignal>

#include "wire_client.hpp"

namespace mock_test {

TEST_CASE_METHOD(one_partition, "a wiped cluster keeps its addresses and its id, and nothing that was on disk") {
    const auto new_producer_id = [](wire_client& asker) {
        return asker.call<wire::init_producer_id_reply>(5, wire::init_producer_id_request{}).producer_id;
    };
    const std::string addresses = cluster.bootstrap_servers();
    const wire::metadata_reply before = client.metadata("t");
    const std::int64_t producer_id = new_producer_id(client);
    CHECK(client.produce(batch_of({"old"}, {producer_id, 0, 0})).error == broker_errc::none);
    cluster.deny_topic("t");
    wire_client silent{cluster, 2};

    cluster.wipe();
    CHECK(client.was_closed());
    CHECK(silent.was_closed());
    CHECK(cluster.bootstrap_servers() == addresses);
    wire_client again{cluster, 0};
    const wire::metadata_reply after = again.metadata("t");
    CHECK(after.cluster_id == before.cluster_id);
    CHECK(after.brokers.size() == 3);
    CHECK(after.topics.at(0).error == broker_errc::unknown_topic_or_partition);
    CHECK(new_producer_id(again) == producer_id);

    cluster.create_topic("t");
    CHECK(again.metadata("t").topics.at(0).id != before.topics.at(0).id);
    CHECK(again.produce(batch_of({"new"}, {producer_id, 0, 0})).base_offset == 0);
    CHECK(stored() == texts{"new"});
}

TEST_CASE_METHOD(one_partition, "a wipe ends held requests, and leaves a stopped broker stopped") {
    cluster.hold_request({.api = api_key::produce});
    client.send(9, produce_to("t", 0, batch_of({"held"})));
    REQUIRE(cluster.wait_for_requests({.api = api_key::produce}));
    cluster.stop_broker(1);
    cluster.wipe();
    cluster.create_topic("t");
    cluster.release_requests();
    CHECK(stored().empty());
    CHECK(wire_client{cluster, 0}.metadata("t").brokers.size() == 2);
}

TEST_CASE("another incarnation of a model has the same producer ids and other topic ids") {
    wire::mock::cluster_model first{{}};
    wire::mock::cluster_model second{{}, 1};
    first.state.create_topic("t", {});
    second.state.create_topic("t", {});
    CHECK(first.state.topic("t").id != second.state.topic("t").id);
    CHECK(first.state.next_producer_id() == second.state.next_producer_id());
}

TEST_CASE_METHOD(one_partition, "the cluster's thread leaves signals to the program") {
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGUSR1);
    REQUIRE(pthread_sigmask(SIG_BLOCK, &awaited, nullptr) == 0);
    REQUIRE(kill(getpid(), SIGUSR1) == 0);
    CHECK(client.metadata("t").brokers.size() == 3);  // The thread has run since.
    int taken = 0;
    CHECK(sigwait(&awaited, &taken) == 0);
    CHECK(taken == SIGUSR1);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &awaited, nullptr) == 0);
}

}  // namespace mock_test
