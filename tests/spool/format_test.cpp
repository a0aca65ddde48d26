// The files themselves: those of earlier releases, of later ones, and damaged ones.

#include <algorithm>

#include "spool/fixture.hpp"
#include "spool/read_all.hpp"

namespace producer_tests::spooling {

const fs::path released = "tests/spool/released";

// Run by its tag, once for each version of the format. What it has written is never changed.
TEST_CASE_METHOD(with_directory, "a spool with some of everything is written", "[.write]") {
    const fs::path target = released / std::to_string(detail::spool_version);
    REQUIRE_FALSE(fs::exists(target));
    options.max_bytes = 65'536;
    options.sync_interval = 1h;
    settings.linger = 1min;
    brokers.create_topic("compacted", {.compacted = true});
    brokers.create_topic("delivered");
    brokers.move_leader("t", 1, -1);
    std::optional<spool> to_disk{std::in_place, settings, options};

    REQUIRE_FALSE(to_disk->append({.topic = "compacted", .value = "refused"}));
    CHECK(to_disk->flush() == broker_errc::invalid_record);
    append_numbers(*to_disk, 100, 105, 1);
    append_numbers(*to_disk, 200, 205, 0, "missing");
    append_numbers(*to_disk, 0, 100, 0, "delivered");
    const auto is_log = [](const auto& file) { return file.first.starts_with("log-0000000000000003"); };
    while (std::ranges::none_of(files_in(options.directory), is_log)) CHECK(to_disk->flush(100ms) == errc::timed_out);

    brokers.hold_request(every_produce);
    const std::size_t before = brokers.requests(every_produce).size();
    append_numbers(*to_disk, 0, 5);
    REQUIRE_FALSE(to_disk->sync());
    REQUIRE(brokers.wait_for_requests({.api = api_key::produce, .skip = before}));
    REQUIRE_FALSE(to_disk->append(
        {.topic = "t", .headers = {{"name", "value"}}, .partition = 2, .timestamp = timestamp{1234ms}}));
    REQUIRE_FALSE(to_disk->sync());
    append_numbers(*to_disk, 5, 10);
    put_files(target, files_in(options.directory));
}

TEST_CASE_METHOD(with_directory, "a spool that an earlier release has written opens whole") {
    put_files(options.directory, files_in(released / "1"));
    brokers.create_topic("missing");
    options.on_refused = keep_refused();
    spool to_disk{settings, options};
    CHECK(to_disk.checkpoint() == "9");
    REQUIRE_FALSE(to_disk.flush());

    CHECK(stored(0) == numbers(0, 10));
    CHECK(stored(1) == numbers(100, 105));
    CHECK(stored(0, "missing") == numbers(200, 205));
    const stored_record with_header = brokers.records("t", 2).at(0);
    CHECK(with_header.headers == decltype(with_header.headers){{"name", "value"}});
    CHECK(with_header.timestamp == timestamp{1234ms});
    const told refused = outcomes.all().at(0);
    CHECK(refused.error == broker_errc::invalid_record);
    CHECK(refused.outcome.failed_record().value().value == "refused");
    CHECK(to_disk.stats().repeated_records + to_disk.stats().possible_duplicates >= 5);
    CHECK(to_disk.stats().lost_records == 0);
}

const std::string long_value(1900, 'v');

// Run as the other is. It has what that one lacks: batches of several runs and at the back of a queue, refusals in the
// state and without words, and an entry that wraps round the ring, and once it is closed spans two files.
TEST_CASE_METHOD(with_directory, "a spool with interleaved partitions is written", "[.write]") {
    const std::string target = released / std::to_string(detail::spool_version);
    REQUIRE_FALSE(fs::exists(target + "-interleaved"));
    options.max_bytes = 65'536;
    options.sync_interval = 1h;
    settings.linger = 1min;
    brokers.create_topic("compacted", {.compacted = true});
    brokers.create_topic("delivered");
    spool to_disk{settings, options};

    const auto have_refused = [&](int from, int to) {
        for (const std::string& value : numbers(from, to))
            REQUIRE_FALSE(to_disk.append({.topic = "compacted", .value = value}));
        CHECK(to_disk.flush() == broker_errc::invalid_record);
    };
    have_refused(0, 2);
    for (int count = 0; count < 3; ++count) REQUIRE_FALSE(to_disk.append({.topic = "delivered", .value = long_value}));
    REQUIRE_FALSE(to_disk.flush());
    have_refused(2, 3);

    for (int broker = 0; broker < 3; ++broker) brokers.hold_request(every_produce);
    for (int number = 0; number < 10; ++number) {
        for (const std::int32_t partition : {0, 1}) append_numbers(to_disk, number, number + 1, partition);
        if (number % 5 == 4) CHECK(to_disk.flush(300ms) == errc::timed_out);
    }
    REQUIRE_FALSE(to_disk.append({.topic = "t", .value = long_value, .partition = 2}));
    put_files(target + "-interleaved", files_in(options.directory));
    REQUIRE_FALSE(to_disk.close());
    put_files(target + "-closed", files_in(options.directory));
}

TEST_CASE_METHOD(with_directory, "a released spool with interleaved partitions opens whole, killed or closed") {
    put_files(options.directory, files_in(released / GENERATE("1-interleaved", "1-closed")));
    options.on_refused = keep_refused();
    spool to_disk{settings, options};
    CHECK(to_disk.checkpoint() == "9");
    REQUIRE_FALSE(to_disk.flush());

    CHECK(stored(0) == numbers(0, 10));
    CHECK(stored(1) == numbers(0, 10));
    CHECK(stored(2) == std::vector{long_value});
    std::vector<std::string> refused;
    for (const told& each : outcomes.all()) {
        CHECK_THAT(std::string{each.outcome.cause()}, ContainsSubstring("without a key"));
        refused.push_back(each.outcome.failed_record().value().value.value());
    }
    CHECK(refused == numbers(0, 3));
    CHECK(to_disk.stats().lost_records == 0);
}

TEST_CASE_METHOD(with_directory, "a newer version is refused by name, and not touched") {
    files newer = files_in(released / "1");
    newer[GENERATE("ring", "state-0", "state-1")].replace(
        0, detail::file_header_bytes, detail::as_text(detail::file_header(detail::spool_version + 1)));
    put_files(options.directory, newer);
    CHECK(failure_to_open() == errc::spool_too_new);
    CHECK(files_in(options.directory) == newer);
}

TEST_CASE("a flipped byte costs at most one record, and a file that is cut short only its own") {
    const files clean = files_in(released / "1");
    const spool_files::contents whole = spool_files::read_all(clean);
    REQUIRE(whole.values.size() == 22);

    for (const auto& [name, bytes] : clean) {
        std::size_t most_lost = 0;
        // Each header, and then a step that is prime to all sizes, and so meets every field.
        const std::size_t filled = std::min(bytes.find_last_not_of('\0') + 2, bytes.size());
        for (std::size_t place = 0; place < filled; place += place < 34 ? 1 : 97) {
            for (const bool cuts : {false, true}) {
                CAPTURE(name, place, cuts);
                files damaged = clean;
                damaged[name][place] = static_cast<char>(bytes[place] ^ (1 << place % 8));
                if (cuts) damaged[name].resize(place);

                const spool_files::contents left = spool_files::read_all(damaged);
                REQUIRE(std::ranges::includes(whole.values, left.values));
                const std::size_t lost = whole.values.size() - left.values.size();
                REQUIRE((lost == 0 || left.told_lost > 0));
                REQUIRE((cuts || (lost <= 1 && left.told_lost == lost)));
                REQUIRE((name != "ring" || left.values.contains(left.checkpoint.value())));
                most_lost = std::max(most_lost, lost);
            }
        }
        CHECK((most_lost == 0 || !name.starts_with("state")));
    }
}

TEST_CASE_METHOD(with_directory, "without any state file, all that is there is sent, and that is reported") {
    files left = files_in(released / "1");
    std::erase_if(left, [](const auto& file) { return file.first.starts_with("state"); });
    put_files(options.directory, left);
    brokers.create_topic("missing");
    brokers.create_topic("delivered");
    spool to_disk{settings, options};
    REQUIRE_FALSE(to_disk.flush());

    CHECK(stored(0) == numbers(0, 10));
    CHECK(stored(1) == numbers(100, 105));
    CHECK(stored(0, "missing") == numbers(200, 205));
    CHECK(to_disk.stats().kept_records == 1);
    CHECK(to_disk.stats().possible_duplicates == 21 + stored(0, "delivered").size());
}

TEST_CASE_METHOD(with_directory, "damage is reported with its file, and the rest is sent") {
    set_running(false);
    {
        spool to_disk{settings, options};
        append_numbers(to_disk, 1000, 1100);
    }
    files damaged = files_in(options.directory);
    auto& [name, bytes] = *damaged.begin();
    bytes[bytes.find("1050")] = '2';
    put_files(options.directory, damaged);
    set_running(true);

    spool to_disk{settings, options};
    REQUIRE_FALSE(to_disk.flush());
    texts expected = numbers(1000, 1100);
    std::erase(expected, "1050");
    CHECK(stored() == expected);
    CHECK(to_disk.stats().lost_records == 1);
    CHECK(unheard.all().at(0).error == errc::spool_damaged);
    CHECK_THAT(unheard.all().at(0).cause(), ContainsSubstring("1 record is lost") && ContainsSubstring(name));
}

}  // namespace producer_tests::spooling
