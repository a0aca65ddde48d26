#include <kurier/compression/lz4.hpp>

#include "counting_allocator.hpp"
#include "workbench.hpp"

namespace core_tests::policy {

using namespace kurier;
using namespace std::string_view_literals;
using Catch::Matchers::ContainsSubstring;

static_assert(std::is_assignable_v<bytes_view&, std::string&> && !std::is_assignable_v<bytes_view&, std::string>);
static_assert(std::is_assignable_v<name_view&, std::string&> && !std::is_assignable_v<name_view&, std::string>);
static_assert(!std::is_default_constructible_v<bytes_view>);

static_assert(std::is_trivially_copyable_v<record> && sizeof(header_span) == sizeof(std::span<const header>));
static_assert(std::is_convertible_v<header_span, std::span<const header>> && std::ranges::borrowed_range<header_span>);
static_assert(std::is_assignable_v<header_span&, std::vector<header>&> &&
              std::is_assignable_v<header_span&, std::span<header>>);
static_assert(!std::is_assignable_v<header_span&, std::vector<header>> &&
              !std::is_assignable_v<header_span&, std::array<header, 2>>);

std::string headers_of(const record& given) {
    std::string text;
    for (const header& each : given.headers)
        text.append(each.key).append("=").append(each.value ? *each.value : "null") += ' ';
    return text;
}

TEST_CASE("headers can be written as a list") {
    const std::string value = "v";
    CHECK(headers_of({.headers = {}}).empty());
    CHECK(headers_of({.topic = "t", .value = value, .headers = {{"k", value}}}) == "k=v ");
    CHECK(headers_of({.headers = {{"k", "v"}}}) == "k=v ");
    CHECK(headers_of({.headers = {{"a", "1"}, {"b", "2"}}}) == "a=1 b=2 ");
    CHECK(headers_of({.headers = {{"a", std::nullopt}, {value, ""}, {value + "w", value + "x"}}}) ==
          "a=null v= vw=vx ");
}

TEST_CASE("headers are a span of any contiguous container") {
    const std::array<header, 2> array{{{"a", "1"}, {"b", "2"}}};
    std::vector<header> vector(array.begin(), array.end());
    CHECK(headers_of({.headers = array}) == "a=1 b=2 ");
    CHECK(headers_of({.headers = vector}) == "a=1 b=2 ");
    CHECK(headers_of({.headers = std::vector<header>{{"c", "3"}}}) == "c=3 ");
    CHECK(headers_of({.headers = std::span{array}}) == "a=1 b=2 ");
    CHECK(headers_of({.headers = {vector.begin(), vector.end()}}) == "a=1 b=2 ");

    record changed;
    changed.headers = vector;
    changed.headers = changed.headers.subspan(1);
    CHECK(headers_of(changed) == "b=2 ");
    changed.headers = {array.data(), 1};
    const std::span<const header> plain = changed.headers;
    CHECK(plain.data() == array.data());
    changed.headers = {};
    CHECK(changed.headers.empty());
}

TEST_CASE("a send_context keeps all that it was given, however much") {
    const std::vector<header> own(GENERATE(0U, 7U, 8U, 30U), header{"own", "x"});
    record changed{.headers = own};
    std::string expected = headers_of(changed);
    send_context context;
    for (std::size_t i = 0; i < 40; ++i) {
        const std::string value(i * 20, 'v');
        context.add_header(changed, std::to_string(i), value);
        expected += std::to_string(i) + '=' + value + ' ';
        if (i % 10 == 3) {
            changed.headers = changed.headers.subspan(1);
            expected.erase(0, expected.find(' ') + 1);
        }
        REQUIRE(headers_of(changed) == expected);
    }
    CHECK_THROWS_AS(context.allocate(std::numeric_limits<std::size_t>::max()), std::bad_alloc);
}

struct by_value_size {
    std::int32_t partition(const partition_context& given) const {
        if (!given.value) throw std::invalid_argument{"no value"};
        return static_cast<std::int32_t>(given.value.size());
    }
};

struct stamp {
    std::string_view name;
    std::vector<std::string>* journal;

    void on_send(auto& item, send_context& context) const { context.add_header(item, name, std::string{"seen"}); }
    void on_outcome(error_code error, const delivery& /*outcome*/) const {
        journal->push_back(std::string{name} + (error ? " failed" : " written"));
    }
};

struct everything : default_policies {
    using partitioner = by_value_size;
    using allocator = counting_allocator;
    using key_serializer = number_serializer<std::int32_t>;
    using value_serializer = string_serializer;
    using interceptors = interceptor_chain<stamp, stamp>;
    using threading = single_threaded;
};

struct custom {
    static config small_buffer() {
        config settings = plain_config();
        settings.buffer_memory_bytes = 1 << 16;
        return settings;
    }

    counted_memory memory;
    std::vector<std::string> journal;
    workbench<everything> bench{small_buffer(),
                                {.allocator = &memory, .interceptors = {{"a", &journal}, {"b", &journal}}}};
};

TEST_CASE_METHOD(custom, "a record passes the interceptors, the serializers and the partitioner") {
    const header own[] = {{"own", std::nullopt}};
    REQUIRE_FALSE(bench.append({.topic = "t", .key = -2, .value = "xy", .headers = own}));
    const drained_batch sent = bench.drain_one(1);
    const received_batch seen{sent};
    const record_view stored = *seen.reader.records().begin();
    CHECK(*stored.key == "\xFF\xFF\xFF\xFE");
    std::string headers;
    for (const header& each : stored.headers) headers += std::string{each.key} + '=' + std::string{*each.value} + ' ';
    CHECK(headers == "own= a=seen b=seen ");
    bench.acknowledge(sent);
    CHECK(journal == std::vector<std::string>{"a written", "b written"});
}

TEST_CASE_METHOD(custom, "a partitioner that throws or points nowhere fails that record, and interceptors see it") {
    CHECK(bench.append({.topic = "t"}) == errc::policy_failed);
    CHECK(bench.append({.topic = "t", .value = "four"}) == errc::unknown_partition);
    CHECK(journal == std::vector<std::string>{"a failed", "b failed", "a failed", "b failed"});
    CHECK_FALSE(bench.append({.topic = "t", .value = "1"}));
}

TEST_CASE_METHOD(custom, "records and callbacks live in the allocator's memory, within buffer.memory") {
    const char* topic = GENERATE("t", "staged");
    std::size_t accepted = 0;
    error_code error;
    while (!(error = bench.append({.topic = topic, .value = std::string(100, 'x'), .partition = 0}))) ++accepted;
    CHECK(error == errc::buffer_full);
    CHECK(accepted > 100);
    CHECK(memory.held_bytes > accepted * (100 + sizeof(void*)));
    CHECK(memory.peak_bytes <= 1 << 16);
}

TEST_CASE_METHOD(custom, "an allocator that throws fails only the record that needed it") {
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "a"}));
    memory.refuse = true;
    CHECK(bench.append({.topic = "t", .value = std::string(1000, 'x'), .partition = 1}) == errc::out_of_memory);
    memory.refuse = false;
    REQUIRE_FALSE(bench.append({.topic = "t", .value = "b"}));
    const drained_batch sent = bench.drain_one();
    CHECK(received_batch{sent}.values() == std::vector<std::string>{"a", "b"});
    bench.acknowledge(sent);
}

TEST_CASE("numbers have the bytes of Java's serializers") {
    send_context context;
    CHECK(*number_serializer<std::int16_t>::serialize(258, context) == "\x01\x02");
    CHECK(*number_serializer<std::int64_t>::serialize(1, context) == "\0\0\0\0\0\0\0\x01"sv);
    CHECK(*number_serializer<float>::serialize(1.0F, context) == "\x3F\x80\0\0"sv);
    CHECK(*number_serializer<double>::serialize(-2.0, context) == "\xC0\0\0\0\0\0\0\0"sv);
    CHECK_FALSE(number_serializer<int>::serialize(std::nullopt, context));
}

struct with_lz4 : default_policies {
    using compressor = lz4_compressor;
};

struct with_murmur2 : default_policies {
    using partitioner = murmur2_partitioner;
};

TEST_CASE("the default policies follow the partitioner setting") {
    config settings = plain_config();
    settings.set("queue.buffering.max.ms", "5");
    settings.set("partitioner", GENERATE("consistent_random", "murmur2_random"));
    std::shared_ptr<detail::schema_ids> ids;
    const auto policies = detail::configured(policy_set<default_policies>{}, settings, ids);
    CHECK(policies.partitioner.partition({.key = "TT0124", .partition_count = 15}) ==
          (settings.partitioner == partitioning::consistent_random ? 9 : 10));
}

TEST_CASE("a partitioner that was chosen as a policy is never in doubt") {
    config settings = plain_config();
    settings.set("queue.buffering.max.ms", "5");
    CHECK_FALSE(workbench<with_murmur2>{settings}.append({.topic = "t", .key = "k", .value = "v"}));
}

TEST_CASE("a setting that contradicts a policy is refused, naming both") {
    config settings = plain_config();
    SECTION("codec") {
        settings.set("compression.type", "gzip");
        CHECK_THROWS_WITH(accumulator<with_lz4>{settings},
                          ContainsSubstring("compression.type=gzip") && ContainsSubstring("lz4_compressor"));
    }
    SECTION("partitioner") {
        settings.set("partitioner", "consistent_random");
        CHECK_THROWS_WITH(accumulator<with_murmur2>{settings}, ContainsSubstring("partitioner=consistent_random") &&
                                                                   ContainsSubstring("murmur2_partitioner"));
    }
}

TEST_CASE("a record above max.request.size goes through if it fits once compressed") {
    workbench<with_lz4> bench;
    const std::string value(4 << 20, 'x');
    REQUIRE_FALSE(bench.append({.topic = "t", .value = value, .partition = 0}));
    const drained_batch sent = bench.drain_one();
    CHECK(sent.records().size() < 1 << 20);
    bench.acknowledge(sent);
    CHECK(bench.records.stats().traffic.compression_ratio() > 10);
}

}  // namespace core_tests::policy
