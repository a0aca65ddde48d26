#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <kurier/detail/kerberos/mechanism.hpp>
#include <kurier/sasl/kerberos.hpp>

#include "sign_in/support.hpp"

namespace sign_in_tests::kerberos {
namespace {

using namespace kurier::detail::kerberos;
using namespace std::string_literals;
using Catch::Matchers::ContainsSubstring;
using kurier::sasl_step;
using kurier::detail::fetch_failure;
using sources = std::vector<ticket_source>;

ticket_source keytab(std::string name, std::string principal = {}) {
    return {ticket_source::kind::keytab, std::move(name), std::move(principal)};
}

ticket_source cache(std::string name = {}, std::string principal = {}) {
    return {ticket_source::kind::cache, std::move(name), std::move(principal)};
}

std::pair<std::string, std::string> jaas(const std::string& options) {
    return {"sasl.jaas.config", "com.sun.security.auth.module.Krb5LoginModule required " + options + ';'};
}

login login_of(const named_settings& settings) {
    kurier::config config = config_with(settings);
    config.log.write = nullptr;
    return login_reader{config}.read();
}

std::string refusal_of(const named_settings& settings) {
    return failure_of([&] { kurier::kerberos_authenticator::mechanism(config_with(settings)); });
}

TEST_CASE("Kerberos: it is chosen by name or by default, and leaves other mechanisms alone") {
    using authenticator = kurier::kerberos_authenticator;
    CHECK(authenticator::mechanism(config_with({}))->name() == "GSSAPI");
    CHECK(authenticator::handles(config_with({{"sasl.mechanism", "GSSAPI"}})));
    const auto plain = config_with({{"sasl.mechanism", "PLAIN"}, {"sasl.username", "a"}, {"sasl.password", "b"}});
    CHECK_FALSE(authenticator::handles(plain));
    CHECK(authenticator::mechanism(plain)->name() == "PLAIN");
    CHECK(authenticator::mechanism({}) == nullptr);
}

TEST_CASE("Kerberos: librdkafka's settings") {
    const std::pair usual{"sasl.kerberos.principal", "kafkaclient"};
    CHECK(login_of({}).sources == sources{cache()});
    CHECK(login_of({usual}).sources == sources{cache()});
    CHECK(login_of({{"sasl.kerberos.principal", "ann"}}).sources == sources{cache("", "ann")});
    CHECK(login_of({{"sasl.kerberos.keytab", "k"}}).sources == sources{keytab("k")});
    CHECK(login_of({usual, {"sasl.kerberos.keytab", "k"}}).sources == sources{keytab("k", "kafkaclient")});
    CHECK(login_of({usual, jaas("keyTab=k principal=ann")}).sources == sources{keytab("k", "ann")});
}

TEST_CASE("Kerberos: Java's options") {
    const auto [options, expected] = GENERATE(table<std::string, sources>({
        {R"(useKeyTab=true storeKey=true keyTab="/etc/a.keytab" principal="a@B")", {keytab("/etc/a.keytab", "a@B")}},
        {R"(useKeyTab="TRUE" keyTab="file:/k" useTicketCache=false doNotPrompt=true refreshKrb5Config=true debug=true )"
         "client=true isInitiator=true useFirstPass=false tryFirstPass=false storePass=false clearPass=true",
         {keytab("FILE:/k")}},
        {"keyTab=k", {keytab("k")}},
        {"useKeyTab=true principal=a", {keytab("", "a")}},
        {"", {cache()}},
        {"useTicketCache=true renewTicket=true serviceName=kafka", {cache()}},
        {"useTicketCache=true ticketCache=c renewTGT=true principal=kafkaclient", {cache("c", "kafkaclient")}},
        {"useTicketCache=true keyTab=k", {cache()}},
        {"useKeyTab=false keyTab=k ticketCache=c", {cache("c")}},
        {"useKeyTab=true keyTab=k useTicketCache=true principal=a", {keytab("k", "a"), cache("", "a")}},
        {"useKeyTab=true keyTab=k useTicketCache=true", {cache(), keytab("k")}},
    }));
    INFO(options);
    CHECK(login_of({jaas(options)}).sources == expected);
}

TEST_CASE("Kerberos: the service name") {
    CHECK(login_of({}).service == "kafka");
    CHECK(login_of({jaas("serviceName=a")}).service == "a");
    CHECK(login_of({{"sasl.kerberos.service.name", "a"}}).service == "a");
    CHECK(login_of({{"sasl.kerberos.service.name", "a"}, jaas("serviceName=a")}).service == "a");
}

TEST_CASE("Kerberos: settings that cannot work are refused by name") {
    CHECK_THAT(refusal_of({{"sasl.kerberos.service.name", "a"}, jaas("serviceName=b")}),
               ContainsSubstring("serviceName in sasl.jaas.config contradicts sasl.kerberos.service.name"));
    CHECK_THAT(refusal_of({{"sasl.kerberos.service.name", "kafka/host@REALM"}}), ContainsSubstring("without /HOST"));
    CHECK_THAT(refusal_of({jaas("useTicketCache=false principal=a")}), ContainsSubstring("needs useKeyTab=true"));
    CHECK_THAT(refusal_of({{"sasl.kerberos.kinit.cmd", "kinit -kt k a"}}),
               ContainsSubstring("set sasl.kerberos.keytab"));
    CHECK_THAT(refusal_of({jaas("useKeyTab=yes")}), ContainsSubstring("useKeyTab") && ContainsSubstring("true or"));
    CHECK_THAT(refusal_of({jaas("keytab=k")}), ContainsSubstring("lacks for Kerberos: keytab"));
    CHECK_THAT(refusal_of({jaas("principal=\"a\0b\""s)}), ContainsSubstring("NUL"));
    CHECK_THAT(refusal_of({jaas("keyTab=\"k password=hunter\"")}),
               ContainsSubstring("keyTab") && !ContainsSubstring("hunter"));
    CHECK_THAT(refusal_of({{"sasl.kerberos.keytab", "BQIAAABHAAEAC0tV"}}),
               ContainsSubstring("must name a file") && !ContainsSubstring("BQIA"));
}

TEST_CASE("Kerberos: settings without effect are pointed out") {
    const auto warnings_for = [](const named_settings& settings) {
        std::string lines;
        kurier::config config = config_with(settings);
        config.log.write = [&](kurier::log_level, std::string_view line) { lines += line; };
        login_reader{config}.read();
        return lines;
    };
    CHECK_THAT(warnings_for({jaas("useTicketCache=true renewTGT=true")}), ContainsSubstring("krenew"));
    CHECK(warnings_for({jaas("useKeyTab=true renewTGT=true")}).empty());
    CHECK_THAT(warnings_for({{"sasl.kerberos.kinit.cmd", "kinit -R -t \"%{sasl.kerberos.keytab}\""}}),
               ContainsSubstring("is not run"));
    CHECK_THAT(warnings_for({{"sasl.password", "hunter"}}),
               ContainsSubstring("unused") && !ContainsSubstring("hunter"));
}

/// Its first token is `ticket`, and the broker's is "proof". It wraps in brackets.
struct fake_context final : security_context {
    std::string ticket = "ticket";
    bool mutual = true;
    std::int32_t failure = 0;

    progress initiate(std::string_view token) override {
        if (failure != 0) throw library_error{failure, "its words"};
        if (token.empty()) return {ticket};
        if (token != "proof") throw library_error{KRB5_MUTUAL_FAILED, "bad\nproof"};
        return {{}, true, mutual};
    }

    std::string unwrap(std::string_view token) override {
        if (!token.starts_with('[') || !token.ends_with(']')) throw library_error{0, "bad checksum"};
        return std::string{token.substr(1, token.size() - 2)};
    }

    std::string wrap(std::string_view message) override { return '[' + std::string{message} + ']'; }
};

std::string described(const sasl_step& step) {
    if (step.next == sasl_step::kind::send) return step.text;
    if (step.next == sasl_step::kind::done) return "done";
    if (step.error == kurier::errc::sasl_server_unverified) return "unverified: " + step.text;
    return (step.error == kurier::errc::connection_failed ? "temporary: " : "failed: ") + step.text;
}

/// What the client does at first, and after each answer.
std::vector<std::string> replies_to(const std::vector<std::string>& answers, const fake_context& context = {}) {
    handshake client{std::make_unique<fake_context>(context)};
    std::vector<std::string> replies{described(client.step(""))};
    for (const std::string& answer : answers) replies.push_back(described(client.step(answer)));
    return replies;
}

TEST_CASE("Kerberos: the messages of RFC 4752") {
    const std::string offer = GENERATE("[\1\0\0\0]"s, "[\7\1\0\0]"s);
    CHECK(replies_to({"proof", offer, ""}) == std::vector{"ticket"s, ""s, "[\1\0\0\0]"s, "done"s});
}

TEST_CASE("Kerberos: a broker that fails its half is refused") {
    const auto [answers, cause] = GENERATE(table<std::vector<std::string>, std::string>({
        {{""}, "empty"},
        {{"forged"}, "bad?proof"},
        {{"proof", "\1\0\0\0"s}, "bad checksum"},
        {{"proof", "[]"}, "4 bytes"},
        {{"proof", "[\1\0\0\0\0]"s}, "4 bytes"},
        {{"proof", "[\6\1\0\0]"s}, "insists on a security layer"},
        {{"proof", "[\1\0\0\0]"s, "more"}, "after the last message"},
    }));
    CHECK_THAT(replies_to(answers).back(), ContainsSubstring("unverified") && ContainsSubstring(cause));
}

TEST_CASE("Kerberos: a context without mutual authentication is refused") {
    fake_context context;
    context.mutual = false;
    CHECK_THAT(replies_to({"proof"}, context).back(), ContainsSubstring("has not proved"));
}

TEST_CASE("Kerberos: a failure before the first token is not the broker's") {
    fake_context context;
    context.failure = KRB5KRB_AP_ERR_TKT_EXPIRED;
    CHECK(replies_to({}, context).back() == "temporary: signing in with Kerberos failed: its words");
    context.failure = KRB5_CONFIG_BADFORMAT;
    CHECK(replies_to({}, context).back() == "failed: signing in with Kerberos failed: its words");
}

/// A login lasts 100 s. A ticket reads as the login's number and the host.
struct fake_library final : library {
    std::atomic<int> seconds{1};
    std::atomic<int> attempts{0};
    std::atomic<std::int32_t> keytab_failure{0};
    std::atomic<std::int32_t> cache_failure{0};
    std::atomic<std::int32_t> service_failure{0};
    std::chrono::seconds life{100};
    std::shared_future<void> thaw;  ///< If set, a login waits for it.

    kurier::instant now() override {
        const std::chrono::seconds since{seconds};
        return {kurier::time_point{since}, kurier::timestamp{since}};
    }

    tickets log_in(const ticket_source& source) override {
        const int number = ++attempts;
        if (thaw.valid()) thaw.wait();
        fail_if(source.from == ticket_source::kind::keytab ? keytab_failure : cache_failure);
        return {std::to_string(number), now().wall + life};
    }

    tickets with_ticket_for(const tickets& granting, const service_name& broker) override {
        fail_if(service_failure);
        return {granting.bytes + broker.host, granting.expires_at};
    }

    std::unique_ptr<security_context> context(const tickets& held, const service_name& /*broker*/) override {
        auto made = std::make_unique<fake_context>();
        made->ticket = held.bytes;
        return made;
    }

    static void fail_if(std::int32_t code) {
        if (code != 0) throw library_error{code, "its words"};
    }
};

struct office_fixture {
    explicit office_fixture(sources from) : office(calls, {"kafka", std::move(from)}) {}

    std::string ask(const std::string& host, std::chrono::seconds waited = {}) {
        const ticket_office::answer given = office.ticket_for(host, calls->now().steady - waited);
        const auto* failure = std::get_if<fetch_failure>(&given);
        return failure != nullptr ? described(failure->as_step()) : std::get<tickets>(given).bytes;
    }

    std::shared_ptr<fake_library> calls = std::make_shared<fake_library>();
    ticket_office office;
};

TEST_CASE("Kerberos: a login from a keytab serves all brokers for half its life") {
    office_fixture fixture{{keytab("k")}};
    CHECK(fixture.ask("a") == "1a");
    fixture.calls->seconds += 49;
    CHECK(fixture.ask("b") == "1b");
    fixture.calls->seconds += 1;
    CHECK(fixture.ask("c") == "2c");

    fixture.calls->service_failure = KRB5KDC_ERR_S_PRINCIPAL_UNKNOWN;
    CHECK_THAT(fixture.ask("d"), ContainsSubstring("the broker's principal, kafka/d"));
    fixture.calls->service_failure = KRB5KDC_ERR_TGT_REVOKED;
    CHECK(fixture.ask("e") == "failed: there is no ticket for kafka/e (its words)");
    fixture.calls->service_failure = 0;
    CHECK(fixture.ask("f") == "3f");
}

TEST_CASE("Kerberos: a ticket cache is read each time") {
    office_fixture fixture{{cache("c")}};
    CHECK(fixture.ask("a") == "1a");
    CHECK(fixture.ask("a") == "2a");
    fixture.calls->life = 0s;
    CHECK(fixture.ask("a") == "failed: the ticket in the ticket cache c has expired: run kinit");
}

TEST_CASE("Kerberos: the second source is tried unless the KDC is down") {
    office_fixture fixture{{keytab("k"), cache("c")}};
    fixture.calls->keytab_failure = KRB5KDC_ERR_PREAUTH_FAILED;
    CHECK(fixture.ask("a") == "2a");
    fixture.calls->cache_failure = KRB5_FCC_NOFILE;
    CHECK_THAT(fixture.ask("a"), ContainsSubstring("failed: the keytab k has a wrong or outdated key (its words)") &&
                                     ContainsSubstring("the ticket cache c has no ticket"));
    fixture.calls->keytab_failure = KRB5_KDC_UNREACH;
    fixture.calls->seconds += 1;
    CHECK(fixture.ask("a") == "temporary: no KDC answers (its words)");
}

TEST_CASE("Kerberos: requests that waited behind a failure share it") {
    office_fixture fixture{{keytab("k")}};
    fixture.calls->keytab_failure = KRB5_KDC_UNREACH;
    const std::string first = fixture.ask("a");
    CHECK(fixture.ask("b", 1s) == first);
    CHECK(fixture.calls->attempts == 1);
    fixture.calls->keytab_failure = 0;
    CHECK(fixture.ask("b") == "2b");
}

TEST_CASE("Kerberos: a wrong key is offered seldom, however many brokers ask") {
    office_fixture fixture{{keytab("k")}};
    fixture.calls->keytab_failure = KRB5KDC_ERR_PREAUTH_FAILED;
    for (int second = 0; second < 81; ++second, ++fixture.calls->seconds) {
        for (const char* host : {"a", "b", "c"})
            REQUIRE_THAT(fixture.ask(host), ContainsSubstring("wrong or outdated key"));
    }
    CHECK(fixture.calls->attempts == 4);
    fixture.calls->keytab_failure = 0;
    CHECK(fixture.ask("a") == "5a");
}

TEST_CASE("Kerberos: while a new login fails, the last one serves brokers that have no ticket") {
    office_fixture fixture{{keytab("k")}};
    CHECK(fixture.ask("a") == "1a");
    fixture.calls->keytab_failure = KRB5KDC_ERR_C_PRINCIPAL_UNKNOWN;
    fixture.calls->seconds += 60;
    CHECK(fixture.ask("b") == "1b");
    CHECK_THAT(fixture.ask("a"), ContainsSubstring("failed: "));
    fixture.calls->seconds += 40;
    CHECK_THAT(fixture.ask("c"), ContainsSubstring("failed: "));
}

/// Plays the I/O side.
class driven_mechanism {
public:
    std::shared_ptr<fake_library> calls = std::make_shared<fake_library>();

    kurier::time_point poll() { return mechanism_->poll(calls->now(), wake_); }

    /// Polls after each wake.
    void run_until(const std::function<bool()>& condition) {
        while (true) {
            const int heard = bell_->rings;
            poll();
            if (condition()) return;
            std::unique_lock lock{bell_->mutex};
            REQUIRE(bell_->changed.wait_for(lock, 60s, [&] { return bell_->rings != heard; }));
        }
    }

    /// Polls until a fetch has ended, after which the next is due that much later.
    void run_until_due_in(std::chrono::milliseconds wait) {
        run_until([&] { return poll() == calls->now().steady + wait; });
    }

    /// The first token of a new exchange, or its failure.
    std::string sign_in(std::string_view host) {
        poll();
        last = mechanism_->start({host, 9092});
        sasl_step step;
        run_until([&] {
            step = last->step("", calls->now());
            return step.next != sasl_step::kind::wait;
        });
        return described(step);
    }

    void close() {
        last.reset();
        mechanism_.reset();
    }

    std::unique_ptr<kurier::sasl_exchange> last;

private:
    struct bell {
        std::mutex mutex;
        std::condition_variable changed;
        std::atomic<int> rings{0};
    };

    std::shared_ptr<bell> bell_ = std::make_shared<bell>();
    std::function<void()> wake_ = [shared = bell_] {
        const std::lock_guard lock{shared->mutex};
        ++shared->rings;
        shared->changed.notify_all();
    };
    std::optional<mechanism> mechanism_{std::in_place, calls, login{"kafka", {keytab("k")}},
                                        kurier::logger{.write = nullptr}};
};

TEST_CASE("Kerberos: each broker's ticket is renewed at four fifths of its life, unasked") {
    driven_mechanism producer;
    CHECK(producer.sign_in("a") == "1a");
    CHECK(producer.sign_in("b") == "1b");
    CHECK(producer.poll() == producer.calls->now().steady + 80s);
    producer.calls->seconds += 80;
    producer.run_until([&] { return producer.sign_in("b") == "2b"; });
    CHECK(producer.sign_in("a") == "2a");
}

TEST_CASE("Kerberos: a failed renewal keeps the old ticket, and is retried with backoff") {
    driven_mechanism producer;
    CHECK(producer.sign_in("a") == "1a");
    // In the second case there is a new login, but no ticket for the broker.
    (GENERATE(true, false) ? producer.calls->keytab_failure : producer.calls->service_failure) = KRB5_KDC_UNREACH;
    producer.calls->seconds += 80;
    for (const auto backoff : {250ms, 500ms, 1000ms}) {
        producer.run_until_due_in(backoff);
        CHECK(producer.sign_in("a") == "1a");
        producer.calls->seconds += 1;
    }
    producer.calls->seconds += 17;
    CHECK(producer.sign_in("a") == "temporary: signing in with Kerberos failed: no KDC answers (its words)");
}

TEST_CASE("Kerberos: a silent KDC holds up neither a handshake nor the end") {
    driven_mechanism producer;
    CHECK(producer.sign_in("a") == "1a");
    std::promise<void> thaw;
    producer.calls->thaw = thaw.get_future();
    producer.calls->seconds += 80;
    CHECK(producer.sign_in("a") == "1a");
    producer.close();
    thaw.set_value();
}

TEST_CASE("Kerberos: a refused ticket is replaced early") {
    driven_mechanism producer;
    CHECK(producer.sign_in("a") == "1a");
    CHECK_FALSE(producer.last->on_refused("no", producer.calls->now().steady));
    CHECK(producer.poll() == producer.calls->now().steady + 250ms);
}

TEST_CASE("Kerberos: a broker that is gone is forgotten") {
    driven_mechanism producer;
    producer.calls->service_failure = KRB5KDC_ERR_S_PRINCIPAL_UNKNOWN;
    CHECK_THAT(producer.sign_in("a"), ContainsSubstring("failed: "));
    producer.last.reset();
    CHECK(producer.poll() != kurier::time_point::max());
    producer.calls->seconds += 301;
    CHECK(producer.poll() == kurier::time_point::max());
}

}  // namespace
}  // namespace sign_in_tests::kerberos
