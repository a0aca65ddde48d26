// A spool on a real disk, with its threads, and a mock cluster. The simulator has the crashes and the order of events.

#include <sys/wait.h>
#include <unistd.h>

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <kurier/compression/lz4.hpp>
#include <kurier/registry/json.hpp>
#include <kurier/testing/mock_registry.hpp>

#include "producer/counting_new.hpp"
#include "spool/fixture.hpp"

namespace producer_tests::spooling {

namespace asio = boost::asio;

using namespace std::string_literals;

TEST_CASE_METHOD(with_directory, "a record arrives as it was appended, where a producer would put it") {
    spool to_disk{settings, options};
    const timestamp then{1'700'000'000'000ms};
    REQUIRE_FALSE(to_disk.append(
        {.topic = "t", .key = "", .headers = {{"a", "1"}, {"a", std::nullopt}}, .partition = 1, .timestamp = then}));
    for (const std::string& key : numbers(0, 20))
        REQUIRE_FALSE(to_disk.append({.topic = "t", .key = key, .value = key}));
    REQUIRE_FALSE(to_disk.flush());

    const stored_record first = brokers.records("t", 1).at(0);
    CHECK(first.key == "");
    CHECK_FALSE(first.value);
    CHECK(first.timestamp == then);
    CHECK(first.headers == decltype(first.headers){{"a", "1"}, {"a", std::nullopt}});
    REQUIRE(brokers.records("t").size() == 21);
    for (const stored_record& each : brokers.records("t")) {
        if (each.value)
            CHECK(each.partition == murmur2_partitioner::partition({.key = each.key, .partition_count = 3}));
    }
    CHECK(to_disk.stats().producer.traffic.records == 21);
    CHECK(to_disk.stats().waiting_records == 0);
}

TEST_CASE_METHOD(with_directory, "records outlast an outage, the delivery timeout and a kill") {
    settings.request_timeout = settings.delivery_timeout = 20ms;
    settings.linger = 0ms;
    options.sync_interval = 1h;
    set_running(false);
    std::optional<spool> first{std::in_place, settings, options};
    CHECK_FALSE(first->checkpoint());
    append_numbers(*first, 0, 50);
    CHECK(first->flush(100ms) == errc::timed_out);
    CHECK_THAT(first->last_cause(), ContainsSubstring("127.0.0.1"));
    append_numbers(*first, 50, 100);
    REQUIRE_FALSE(first->append({.topic = "t", .value = "100", .partition = 0}));
    kill(first);

    settings.request_timeout = settings.delivery_timeout = 10s;
    std::optional<spool> second{std::in_place, settings, options};
    CHECK(second->checkpoint() == "99");
    CHECK(second->stats().waiting_records == 101);
    set_running(true);
    REQUIRE_FALSE(second->flush());
    CHECK(stored() == numbers(0, 101));
    second.reset();

    const spool third{settings, options};
    CHECK(third.checkpoint() == "99");
    CHECK(third.stats().waiting_records == 0);
    CHECK(unheard.all().empty());
}

TEST_CASE_METHOD(with_directory, "a batch in doubt is repeated under its old numbers") {
    const bool forgotten = GENERATE(false, true);
    brokers.delay_reply(next_produce, 1h);
    std::optional<spool> first{std::in_place, settings, options};
    const auto old =
        std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now() - (forgotten ? 48h : 1h));
    REQUIRE_FALSE(first->append({.topic = "t", .value = "0", .partition = 0, .timestamp = old}));
    REQUIRE(brokers.wait_for_records("t", 1));
    kill(first);
    if (forgotten) brokers.forget_producers("t", 0);

    spool second{settings, options};
    append_numbers(second, 1, 3);
    REQUIRE_FALSE(second.flush());
    CHECK(stored() == (forgotten ? texts{"0", "0", "1", "2"} : numbers(0, 3)));
    CHECK(brokers.records("t").front().producer_id != brokers.records("t").back().producer_id);
    CHECK(second.stats().repeated_records == 1);
    CHECK(second.stats().possible_duplicates == (forgotten ? 1 : 0));
    CHECK(unheard.all().size() == (forgotten ? 1 : 0));
    if (forgotten) CHECK(unheard.all().at(0).error == errc::possible_duplicates);
}

TEST_CASE_METHOD(with_directory, "a refused record is kept until a handler takes it, and holds up nothing") {
    brokers.create_topic("small", {.max_message_bytes = 1000, .compacted = true});
    const std::string large(2000, 'x');
    {
        spool to_disk{settings, options};
        append_numbers(to_disk, 0, 5, 0, "small");
        REQUIRE_FALSE(to_disk.append({.topic = "small", .key = "k", .value = large}));
        REQUIRE_FALSE(to_disk.append({.topic = "small", .value = "no key"}));
        append_numbers(to_disk, 5, 10, 0, "small");
        CHECK(to_disk.flush() == broker_errc::message_too_large);
        CHECK_FALSE(to_disk.flush());
        CHECK(stored(0, "small") == numbers(0, 10));
        CHECK(to_disk.stats().kept_records == 2);
        CHECK(unheard.all().size() == 2);
    }

    options.on_refused = [](error_code, const delivery&) { throw std::runtime_error{"no room for it"}; };
    {
        spool to_disk{settings, options};
        REQUIRE_FALSE(to_disk.flush());
        CHECK(to_disk.stats().kept_records == 2);
    }

    std::promise<spool*> opened;
    options.on_refused = [&, own = opened.get_future().share()](error_code error, const delivery& of) {
        owned_record dead = of.failed_record().value();
        dead.topic = "t";
        dead.partition = 0;
        outcomes.add({error, of});
        outcomes.add({own.get()->append_serialized(dead), {}});
        outcomes.add({own.get()->flush(), {}});
    };
    spool to_disk{settings, options};
    opened.set_value(&to_disk);
    const std::vector<told> got = outcomes.wait_for(6);
    REQUIRE_FALSE(to_disk.flush());
    CHECK(stored() == texts{large, "no key"});
    CHECK(got[0].error == broker_errc::message_too_large);
    CHECK(got[0].outcome.persistence() == persistence::not_written);
    CHECK(got[2].error == errc::would_deadlock);
    CHECK(got[3].error == broker_errc::invalid_record);
    CHECK_THAT(got[3].cause(), ContainsSubstring("small-0"));
    CHECK(to_disk.stats().kept_records == 0);
}

TEST_CASE_METHOD(with_directory, "a spool full of refused records stays about its size, and each keeps its reason") {
    constexpr int count = 4000;
    brokers.create_topic("compacted", {.compacted = true});
    const bool small_batches = GENERATE(false, true);
    if (small_batches) settings.max_request_bytes = 5000;
    const std::string value(100, 'v');
    {
        spool to_disk{settings, options};
        for (int i = 0; i < count; ++i) REQUIRE_FALSE(to_disk.append({.topic = "compacted", .value = value}));
        CHECK(to_disk.flush() == broker_errc::invalid_record);
        CHECK(to_disk.stats().kept_records == count);
    }
    std::uint64_t size = 0;
    for (const auto& [name, bytes] : files_in(options.directory)) size += bytes.size();
    CHECK(size < options.max_bytes);

    // The first handler gives up half way, so the next run starts in the middle of them.
    int taken = 0;
    options.on_refused = [&taken](error_code, const delivery&) {
        if (++taken > count / 2) throw std::runtime_error{"no room for it"};
    };
    std::uint64_t left = 0;
    {
        spool to_disk{settings, options};
        REQUIRE_FALSE(to_disk.flush());
        left = to_disk.stats().kept_records;
    }
    CHECK(left >= count / 2);
    CHECK(left <= (small_batches ? count / 2 + 100 : count));

    options.on_refused = note();
    REQUIRE_FALSE(spool{settings, options}.flush());
    const std::vector<told> got = outcomes.all();
    CHECK(got.size() == left);
    CHECK(std::ranges::all_of(got,
                              [](const told& each) { return each.cause().find("compacted-0") != std::string::npos; }));
}

TEST_CASE_METHOD(with_directory, "a topic that is missing or denied waits, and the others go on") {
    const bool denied = GENERATE(false, true);
    if (denied) {
        brokers.create_topic("late");
        brokers.deny_topic("late");
    }
    spool to_disk{settings, options};
    append_numbers(to_disk, 0, 10, 0, "late");
    append_numbers(to_disk, 0, 10);
    REQUIRE(brokers.wait_for_records("t", 10));
    CHECK(to_disk.flush(50ms) == errc::timed_out);
    CHECK_THAT(to_disk.last_cause(), ContainsSubstring("late"));
    std::size_t lines = 1;
    while (!log.wait_for(lines).at(lines - 1).starts_with("records for late wait in the spool")) ++lines;

    denied ? brokers.allow_topic("late") : brokers.create_topic("late");
    REQUIRE_FALSE(to_disk.flush());
    CHECK(stored(0, "late") == numbers(0, 10));
}

TEST_CASE_METHOD(with_directory, "retries that are always due leave the others their turn") {
    constexpr std::int32_t stalled = 60;
    settings.max_in_flight = 1;
    settings.retry_backoff = settings.retry_backoff_max = 1ms;
    settings.max_request_bytes = 2000;  // A request has room for one of their batches.
    brokers.create_topic("stalled", {.partitions = stalled});
    brokers.move_leader("t", 0, 0);
    for (std::int32_t partition = 0; partition < stalled; ++partition) brokers.move_leader("stalled", partition, 0);
    const request_filter retries{.api = api_key::produce, .topic = "stalled", .count = SIZE_MAX};
    brokers.fail_request(retries, broker_errc::not_enough_replicas);

    spool to_disk{settings, options};
    const std::string large(1200, 'x');
    for (std::int32_t partition = 0; partition < stalled; ++partition)
        REQUIRE_FALSE(to_disk.append({.topic = "stalled", .value = large, .partition = partition}));
    REQUIRE(brokers.wait_for_requests({.api = api_key::produce, .topic = "stalled", .skip = 2 * stalled}));
    // Its topic is new, so the request for metadata needs a turn too.
    REQUIRE_FALSE(to_disk.append({.topic = "t", .value = large, .partition = 0}));
    CHECK(brokers.wait_for_records("t", 1));
}

TEST_CASE_METHOD(with_directory, "a stalled topic is not copied while a slow one holds the oldest file") {
    brokers.hold_request(every_produce);
    spool to_disk{settings, options};
    append_numbers(to_disk, 0, 1);
    REQUIRE_FALSE(to_disk.sync());
    REQUIRE(brokers.wait_for_requests({.api = api_key::produce}));
    const std::string value(1000, 'v');
    error_code refusal;
    while (!refusal) refusal = to_disk.append({.topic = "missing", .value = value});
    REQUIRE(refusal == errc::spool_full);

    // The slow one is parked too in the end, a second later.
    while (fs::exists(fs::path{options.directory} / detail::segment_name{}.text())) {
        REQUIRE(to_disk.flush(10ms) == errc::timed_out);
        REQUIRE(to_disk.stats().disk_bytes < options.max_bytes + options.max_bytes / 4);
    }
}

TEST_CASE_METHOD(with_directory, "a full spool refuses by name, keeps within its size, and drains") {
    options.max_bytes = GENERATE(65'536U, 300'000U, 1U << 20);
    set_running(false);
    spool to_disk{settings, options};
    int count = 0;
    error_code refusal;
    while (!refusal) refusal = to_disk.append({.topic = "t", .value = std::to_string(count++), .partition = 0});
    CHECK(refusal == errc::spool_full);
    CHECK_THAT(to_disk.last_cause(), ContainsSubstring("max_bytes"));
    CHECK(to_disk.stats().refused_appends == 1);

    std::uint64_t size = 0;
    for (const auto& [name, bytes] : files_in(options.directory)) size += bytes.size();
    CHECK(size <= options.max_bytes);
    CHECK(static_cast<std::uint64_t>(count) * 42 > options.max_bytes / 2);

    set_running(true);
    REQUIRE_FALSE(to_disk.flush());
    append_numbers(to_disk, count - 1, count);
    REQUIRE_FALSE(to_disk.flush());
    CHECK(stored() == numbers(0, count));
}

TEST_CASE_METHOD(with_directory, "the oldest records are dropped only for those who ask") {
    options.max_bytes = 65'536;
    options.when_full = when_full::drop_oldest;
    set_running(false);
    spool to_disk{settings, options};
    append_numbers(to_disk, 0, 3000);
    set_running(true);
    CHECK(to_disk.flush() == errc::records_dropped);

    const auto dropped = static_cast<int>(to_disk.stats().dropped_records);
    CHECK(dropped > 2000);
    CHECK(dropped < 2700);
    CHECK(stored() == numbers(dropped, 3000));
    CHECK(unheard.all().at(0).error == errc::records_dropped);
}

TEST_CASE_METHOD(with_directory, "an append that could never be sent is refused, with the cause") {
    settings.set("queue.buffering.max.ms", "1");  // librdkafka's name, so the place of a key is open.
    settings.max_request_bytes = 200'000;
    spool to_disk{settings, options};
    CHECK(to_disk.append({.topic = "a b"}) == errc::invalid_topic);
    CHECK(to_disk.append({.topic = "t", .partition = -2}) == errc::unknown_partition);
    CHECK(to_disk.append({.topic = "t", .timestamp = timestamp{-1ms}}) == errc::invalid_timestamp);
    CHECK(to_disk.append({.topic = "t", .key = "k"}) == errc::partitioner_not_chosen);
    CHECK(to_disk.append({.topic = "t"}, std::string(1025, 'c')) == errc::checkpoint_too_large);
    CHECK(to_disk.append({.topic = "t", .value = std::string(200'000, 'v')}) == errc::record_too_large);
    CHECK_THAT(to_disk.last_cause(), ContainsSubstring("max.request.size is 200000"));
    CHECK(to_disk.append({.topic = "t", .value = std::string(140'000, 'v')}) == errc::record_too_large);
    CHECK_THAT(to_disk.last_cause(), ContainsSubstring("131072"));
    CHECK_FALSE(to_disk.checkpoint());

    for (int i = 0; i < 4; ++i)
        REQUIRE_FALSE(to_disk.append({.topic = "t", .value = std::string(129'000, 'v')}, std::string(1024, 'c')));
    REQUIRE_FALSE(to_disk.flush());
    CHECK(brokers.records("t").size() == 4);
    REQUIRE_FALSE(to_disk.close());
    CHECK(to_disk.append({.topic = "t"}) == errc::closed);
    CHECK(to_disk.flush() == errc::closed);
}

TEST_CASE_METHOD(with_directory, "settings that would lose records are refused") {
    const auto [name, value] =
        GENERATE(std::pair{"acks", "1"}, std::pair{"transactional.id", "x"}, std::pair{"stop.on.data.loss", "true"});
    settings.set(name, value);
    CHECK_THROWS_WITH(spool(settings, options), ContainsSubstring(name));
    CHECK_FALSE(fs::exists(options.directory));
}

TEST_CASE_METHOD(with_directory, "the directory is private, locked, and holds no credentials") {
    settings.set("security.protocol", "SASL_PLAINTEXT");
    settings.set("sasl.mechanism", "PLAIN");
    settings.set("sasl.username", "someone");
    settings.set("sasl.password", "hunter2");
    const mode_t mask = ::umask(0);
    spool first{settings, options};
    ::umask(mask);
    append_numbers(first, 0, 3);
    CHECK(failure_to_open() == errc::spool_locked);
    REQUIRE_FALSE(first.sync());

    CHECK(fs::status(options.directory).permissions() == fs::perms::owner_all);
    for (const auto& [name, bytes] : files_in(options.directory)) {
        CHECK(fs::status(fs::path{options.directory} / name).permissions() ==
              (fs::perms::owner_read | fs::perms::owner_write));
        CHECK(bytes.find("hunter2") == std::string::npos);
    }
    REQUIRE_FALSE(first.close());
    CHECK_FALSE(failure_to_open());

    options.directory += "/ring";
    CHECK(failure_to_open() == errc::disk_failed);
}

TEST_CASE_METHOD(with_directory, "a forked child is refused, and leaves the files alone") {
    std::optional<spool> to_disk{std::in_place, settings, options};
    append_numbers(*to_disk, 0, 1);
    REQUIRE_FALSE(to_disk->flush());
    const pid_t child = ::fork();
    if (child == 0) {
        const bool refused = to_disk->append({.topic = "t"}) == errc::forked && to_disk->sync() == errc::forked;
        to_disk.reset();
        ::_exit(refused ? 0 : 1);
    }
    int status = -1;
    REQUIRE(::waitpid(child, &status, 0) == child);
    CHECK(status == 0);
    CHECK(failure_to_open() == errc::spool_locked);
    append_numbers(*to_disk, 1, 2);
    REQUIRE_FALSE(to_disk->flush());
    CHECK(stored() == numbers(0, 2));
}

TEST_CASE_METHOD(with_directory, "an event loop appends without waiting or allocating") {
    set_running(false);
    spool to_disk{settings, options};
    const std::size_t before = allocations_of_this_thread();
    const error_code refusal = to_disk.try_append({.topic = "t", .value = "0", .partition = 0}, "at 0");
    const std::size_t allocations = allocations_of_this_thread() - before;
    REQUIRE_FALSE(refusal);
    CHECK(allocations == 0);

    asio::io_context loop;
    asio::cancellation_signal cancel;
    std::vector<error_code> results;
    const auto keep = [&] { return asio::bind_executor(loop, [&](error_code error) { results.push_back(error); }); };
    to_disk.async_sync(keep());
    loop.run();
    to_disk.async_flush(10ms, keep());
    loop.restart();
    loop.run();
    to_disk.async_flush(asio::bind_cancellation_slot(cancel.slot(), keep()));
    cancel.emit(asio::cancellation_type::terminal);
    loop.restart();
    loop.run();
    CHECK(results == std::vector<error_code>{{}, errc::timed_out, asio::error::operation_aborted});

    auto flushed = to_disk.async_flush(asio::use_future);
    set_running(true);
    flushed.get();
    CHECK(stored() == numbers(0, 1));
}

TEST_CASE_METHOD(with_directory, "an event loop closes a spool, and another can open the directory") {
    set_running(false);
    std::optional<spool> to_disk{std::in_place, settings, options};
    REQUIRE_FALSE(to_disk->try_append({.topic = "t", .value = "0"}, "first"));

    asio::io_context loop;
    std::vector<error_code> results;
    const auto keep = [&] { return asio::bind_executor(loop, [&](error_code error) { results.push_back(error); }); };
    to_disk->async_flush(keep());
    to_disk->async_close(keep());
    to_disk->async_close(keep());
    loop.run();
    CHECK(results == std::vector<error_code>{errc::closed, {}, {}});
    CHECK(to_disk->try_append({.topic = "t"}) == errc::closed);
    CHECK(spool{settings, options}.checkpoint() == "first");

    to_disk->async_close(asio::bind_executor(loop, [&](error_code error) {
        CHECK_FALSE(error);
        to_disk.reset();
    }));
    loop.restart();
    loop.run();
    CHECK_FALSE(to_disk.has_value());
}

struct by_value {
    static std::int32_t partition(const partition_context& given) {
        if (*given.value == "bad") throw std::runtime_error{"no place for it"};
        return static_cast<std::int32_t>(given.value.size() % 3);
    }
};

struct watcher {
    static void on_send(record& given, send_context& context) { context.add_header(given, "seen", "yes"); }
    void on_outcome(error_code error, const delivery& of) const { heard->add({error, of}); }

    inbox<told>* heard = nullptr;
};

struct own_policies : default_policies {
    using partitioner = by_value;
    using compressor = lz4_compressor;
    using interceptors = watcher;
};

TEST_CASE_METHOD(with_directory, "a spool takes a producer's policies") {
    brokers.add_codec(lz4_compressor{});
    basic_spool<own_policies> to_disk{settings, options, {.interceptors = {&outcomes}}};
    for (const char* value : {"a", "bad", "b"}) REQUIRE_FALSE(to_disk.append({.topic = "t", .value = value}));
    CHECK(to_disk.flush() == errc::policy_failed);

    REQUIRE(stored(1) == texts{"a", "b"});
    CHECK(brokers.records("t").at(0).compression == compression_type::lz4);
    CHECK(brokers.records("t").at(0).headers.at(0).first == "seen");
    const std::vector<told> heard = outcomes.all();
    REQUIRE(heard.size() == 3);
    CHECK(heard[2].outcome.offset() == 1);
    CHECK(to_disk.stats().kept_records == 1);
}

struct with_schema : default_policies {
    using value_serializer = json_schema_serializer;
};

TEST_CASE_METHOD(with_directory, "a flush does not wait for the records that are refused after it") {
    using own_spool = basic_spool<own_policies>;
    std::promise<own_spool*> opened;
    options.on_refused = [own = opened.get_future().share()](error_code, const delivery&) {
        static_cast<void>(own.get()->append({.topic = "t", .value = "bad"}));
    };
    own_spool to_disk{settings, options, {.interceptors = {&outcomes}}};
    opened.set_value(&to_disk);
    REQUIRE_FALSE(to_disk.append({.topic = "t", .value = "bad"}));
    CHECK(to_disk.flush(1min) == errc::policy_failed);
}

TEST_CASE_METHOD(with_directory, "a record is stored only with its schema's id") {
    mock_registry registry;
    settings.set("schema.registry.url", registry.url());
    basic_spool<with_schema> to_disk{settings, options, {.value_serializer = json_schema_serializer{"{}"}}};
    registry.hold();
    CHECK(to_disk.try_append({.topic = "t", .value = "0", .partition = 0}) == errc::schema_id_unknown);
    REQUIRE(registry.wait_for_requests(1));
    registry.release();
    REQUIRE_FALSE(to_disk.append({.topic = "t", .value = "1", .partition = 0}));
    registry.refuse("other-value", 40901, "it does not fit");
    CHECK(to_disk.append({.topic = "other", .value = "2"}) == errc::schema_incompatible);
    REQUIRE_FALSE(to_disk.try_append({.topic = "t", .value = "3", .partition = 0}));
    REQUIRE_FALSE(to_disk.flush());
    CHECK(stored() == texts{"\0\0\0\0\1"s + "1", "\0\0\0\0\1"s + "3"});
}

}  // namespace producer_tests::spooling
