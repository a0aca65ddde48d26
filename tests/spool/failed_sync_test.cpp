// A sync has failed, and a block of what it should have written cannot be read back.

#include <kurier/detail/client/appender.hpp>

#include "spool/read_all.hpp"
#include "support/catch.hpp"

namespace failed_sync_tests {

using namespace kurier;
using namespace kurier::detail;
using namespace std::chrono_literals;

TEST_CASE("a failed sync is made again from the ring, and gives up an older bad block after a minute") {
    constexpr std::size_t count = 12;
    const bool in_ring = GENERATE(true, false);
    sim::world world{0, false};
    sim::machine machine{world};
    sim::mortal_disk disk{world, machine, 1000, {}};  // Each step fails, unless the world is calm.
    world.calm = true;
    const config settings;
    spool_store store{disk, settings, {.max_bytes = 64 << 10}, {}};

    const std::string value(1000, 'v');
    const record_payload payload{std::nullopt, value, {}};
    const fixed_clock clock{world.instant()};
    time_point now = world.now();
    for (std::size_t number = 0; number < count; ++number) {
        while (store.writer.poll_writes(now) == at_once) {
        }
        entry_fields fields{.topic = "t"};
        REQUIRE(store.ring.try_add<true>(fields, payload, fields.size() + payload.size(), clock) !=
                append_ring::status::no_room);
    }
    while (store.writer.poll_writes(now) == at_once) {
    }

    store.writer.hurry(count);
    world.calm = false;
    store.writer.poll_syncs(now);
    world.calm = true;
    REQUIRE(store.writer.trouble().error == errc::disk_failed);
    machine.files.at(segment_name{main_log, in_ring ? 8192U : 0U}.text())->unreadable = 100;

    const time_point failed_at = now;
    while (store.writer.trouble() && now < failed_at + 2min) store.writer.poll_syncs(now += 1s);
    CHECK(store.writer.synced().number == count);
    CHECK((now > failed_at + 1min) == !in_ring);

    spool_files::files left;
    for (const auto& [name, file] : machine.files) left[name] = as_text(file->cached);
    const spool_files::contents found = spool_files::read_all(left);
    CHECK(found.told_lost == (in_ring ? 0 : 1));
    CHECK(found.values.size() + found.told_lost == count);
}

}  // namespace failed_sync_tests
