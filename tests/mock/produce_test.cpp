#include <kurier/compression/zstd.hpp>

#include "wire_client.hpp"

namespace mock_test {

TEST_CASE_METHOD(one_partition, "each version of Produce appends") {
    const bytes batch = batch_of({"a", "b"});
    auto request = produce_to("t", 0, batch);
    request.topics[0].id = client.metadata("t").topics.at(0).id;
    for (std::int16_t version = 3; version <= 13; ++version) {
        const auto answer = client.produce(request, version);
        CHECK(answer.base_offset == 2 * (version - 3));
        CHECK(answer.append_time_ms == -1);
    }
    CHECK(stored().size() == 22);

    cluster.delete_topic("t");
    cluster.create_topic("t");
    CHECK(client.produce(request, 13).error == broker_errc::unknown_topic_id);
}

TEST_CASE_METHOD(one_partition, "a record is read back whole, with null and empty apart") {
    const header headers[] = {{"empty", ""}, {"null", std::nullopt}};
    batch_builder builder{1000};
    REQUIRE(builder.append(timestamp{5ms}, std::nullopt, "", headers));
    REQUIRE(builder.append(timestamp{3ms}, "", std::nullopt));
    const auto sealed = builder.seal({.producer_id = 7, .producer_epoch = 2, .base_sequence = 40});
    client.produce(bytes{sealed.begin(), sealed.end()});

    const auto records = cluster.records("t", 0);
    REQUIRE(records.size() == 2);
    CHECK((!records[0].key && records[0].value == "" && records[1].key == "" && !records[1].value));
    CHECK(records[0].headers == decltype(records[0].headers){{"empty", ""}, {"null", std::nullopt}});
    CHECK((records[1].timestamp == timestamp{3ms}));
    CHECK((records[1].offset == 1 && records[1].sequence == 41 && records[1].producer_id == 7));

    const auto request = cluster.requests({.api = api_key::produce}).at(0);
    CHECK((request.client_id == "wire-client" && request.version == 11 && request.connection == 1));
    CHECK((request.targets.at(0).records == 2 && request.targets.at(0).batch_bytes == sealed.size()));
}

TEST_CASE("a batch that Kafka would refuse is refused with Kafka's code") {
    one_partition setup{{}, {.max_message_bytes = 200}};
    bytes batch = batch_of({"a"});
    auto request = produce_to("t", 0, batch);
    CHECK(setup.client.produce(batch_of({std::string(200, 'x')})).error == broker_errc::message_too_large);
    CHECK(setup.client.produce(bytes{}).error == broker_errc::invalid_record);
    CHECK(setup.client.produce(produce_to("t", 1, batch)).error == broker_errc::unknown_topic_or_partition);
    request.acks = 2;
    CHECK(setup.client.produce(request).error == broker_errc::invalid_required_acks);
    batch.back() ^= std::byte{1};
    CHECK(setup.client.produce(batch).error == broker_errc::corrupt_message);
    CHECK(setup.stored().empty());
}

TEST_CASE("bad records are named by their index, and their batch is refused whole") {
    one_partition setup{{}, {.compacted = true, .timestamp_before_max = 1h}};
    const timestamp now = instant::now().wall;
    const auto shift = GENERATE(0h, 2h, -2h);
    batch_builder builder{1000};
    REQUIRE(builder.append(now, "", "good"));
    REQUIRE(builder.append(now + shift, shift == 0h ? bytes_view{std::nullopt} : "key", "bad"));
    const auto sealed = builder.seal();
    const auto answer = setup.client.produce(bytes{sealed.begin(), sealed.end()});
    CHECK(answer.error == (shift == 0h ? broker_errc::invalid_record : broker_errc::invalid_timestamp));
    REQUIRE(answer.record_errors.size() == 1);
    CHECK(answer.record_errors[0].index == 1);
    CHECK(setup.stored().empty());
}

TEST_CASE("LogAppendTime replaces the records' timestamps") {
    one_partition setup{{}, {.log_append_time = true}};
    batch_builder builder{1000};
    REQUIRE(builder.append(instant::now().wall + 48h, "key", "value"));
    const auto sealed = builder.seal();
    const auto answer = setup.client.produce(bytes{sealed.begin(), sealed.end()});
    const timestamp stamp = setup.cluster.records("t").at(0).timestamp;
    CHECK(stamp.time_since_epoch().count() == answer.append_time_ms);
    CHECK((stamp < instant::now().wall + 1h));
}

TEST_CASE_METHOD(one_partition, "a codec is read once it is added, and zstd only from Produce 7") {
    batch_builder builder{1000};
    REQUIRE(builder.append(instant::now().wall, "key", "value"));
    const auto sealed = builder.seal(zstd_compressor{});
    const bytes batch{sealed.begin(), sealed.end()};
    CHECK_THAT(client.produce(batch).message.value_or(""), Catch::Matchers::ContainsSubstring("add_codec"));
    cluster.add_codec(zstd_compressor{});
    CHECK(client.produce(batch, 6).error == broker_errc::unsupported_compression_type);
    CHECK(client.produce(batch, 7).error == broker_errc::none);
    CHECK(cluster.records("t").at(0).compression == compression_type::zstd);
}

TEST_CASE_METHOD(one_partition, "a former leader points to the new one") {
    cluster.move_leader("t", 0, 2);
    const auto reply = client.call<wire::produce_reply>(10, produce_to("t", 0, batch_of({"a"})));
    const auto& answer = reply.topics.at(0).partitions.at(0);
    CHECK(answer.error == broker_errc::not_leader_or_follower);
    REQUIRE((answer.current_leader && reply.brokers));
    CHECK((answer.current_leader->leader == 2 && answer.current_leader->epoch == 1));
    CHECK(reply.brokers->at(0).port == cluster.port(2));
}

TEST_CASE_METHOD(one_partition, "acks=0 gets no reply, and an error closes the connection") {
    const bytes batch = batch_of({"a"});
    auto request = produce_to("t", 0, batch);
    request.acks = 0;
    client.send(9, request);
    CHECK(client.metadata("t").topics.size() == 1);
    CHECK(stored() == texts{"a"});
    cluster.move_leader("t", 0, 1);
    client.send(9, request);
    CHECK(client.was_closed());
}

TEST_CASE_METHOD(one_partition, "the last five batches of a producer are recognised") {
    for (std::int32_t i = 0; i < 6; ++i) client.produce(batch_of({"a"}, {1, 0, i}));
    CHECK(client.produce(batch_of({"a"}, {1, 0, 1})).base_offset == 1);
    CHECK(client.produce(batch_of({"a"}, {1, 0, 0})).error == broker_errc::out_of_order_sequence_number);
    CHECK(client.produce(batch_of({"a", "b"}, {1, 0, 5})).error == broker_errc::out_of_order_sequence_number);
    CHECK(client.produce(batch_of({"a"}, {1, 0, 7})).error == broker_errc::out_of_order_sequence_number);
    CHECK(stored().size() == 6);
}

TEST_CASE_METHOD(one_partition, "a new epoch starts at 0 and fences the old one, and sequences wrap") {
    CHECK(client.produce(batch_of({"a", "b"}, {1, 0, INT32_MAX})).error == broker_errc::none);
    CHECK(client.produce(batch_of({"c"}, {1, 0, 1})).error == broker_errc::none);
    CHECK(client.produce(batch_of({"d"}, {1, 1, 2})).error == broker_errc::out_of_order_sequence_number);
    CHECK(client.produce(batch_of({"d"}, {1, 1, 0})).error == broker_errc::none);
    CHECK(client.produce(batch_of({"c"}, {1, 0, 1})).error == broker_errc::invalid_producer_epoch);
}

TEST_CASE("a forgotten producer may go on anywhere, except with an old broker") {
    const bool old = GENERATE(false, true);
    one_partition setup{{.reject_unknown_producers = old}};
    setup.client.produce(batch_of({"a"}, {1, 0, 0}));
    setup.cluster.forget_producers("t", 0);
    CHECK(setup.client.produce(batch_of({"b"}, {1, 0, 9})).error ==
          (old ? broker_errc::unknown_producer_id : broker_errc::none));
}

TEST_CASE_METHOD(one_partition, "truncation takes the producer's state back with the log") {
    client.produce(batch_of({"a"}, {1, 0, 0}));
    client.produce(batch_of({"b", "c"}, {1, 0, 1}));
    cluster.truncate_log("t", 0, 2);
    CHECK(stored() == texts{"a"});
    CHECK(client.produce(batch_of({"d"}, {1, 0, 3})).error == broker_errc::out_of_order_sequence_number);
    CHECK(client.produce(batch_of({"b"}, {1, 0, 1})).base_offset == 1);
}

}  // namespace mock_test
