// The producer that the tests on real Kafka drive: driver PROPERTIES [--token-claim NAME | --own-context CA_FILE]

#include <kurier/detail/client/with_view.hpp>
#include <kurier/metrics.hpp>

#include <sys/socket.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <filesystem>
#include <future>
#include <iostream>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kafka/credentials.hpp"
#include "kafka/flood.hpp"
#include "kafka/lines.hpp"

namespace driver {
namespace {

/// Breaks this process's own connections behind the producer's back, with whatever is under way on them.
int cut_connections() {
    int count = 0;
    for (const auto& file : std::filesystem::directory_iterator{"/proc/self/fd"}) {
        const int descriptor = std::stoi(file.path().filename());
        sockaddr peer{};
        socklen_t size = sizeof peer;
        if (getpeername(descriptor, &peer, &size) == 0 && peer.sa_family == AF_INET)
            count += shutdown(descriptor, SHUT_RDWR) == 0 ? 1 : 0;
    }
    return count;
}

/// One producer, and the outcomes that have not been asked for yet.
class console {
public:
    console(const kurier::config& config, const std::string& ca_file)
        : producer_(ca_file.empty() ? producer_type{config} : with_own_context(config, ca_file)) {}

    void obey(const std::string& command, std::istream& words) {
        if (command == "send") return send(words);
        if (command == "via") return send_via(next<std::string>(words));
        if (command == "purge") return answer(producer_.purge());
        if (command == "stats") return answer(kurier::to_json(producer_.stats()));
        if (command == "dead_letters") return static_cast<void>(words >> dead_letters_);
        if (command == "outcomes") return tell_outcomes();
        const bool async = next<std::string>(words) == "async";
        const std::chrono::milliseconds limit{next<int>(words)};
        const kurier::error_code error = async ? call_async(command, limit, words) : call(command, limit, words);
        answer(words_for(error), remedy_words(error), producer_.last_cause());
    }

private:
    // "writer", "shared" or "send", for the records that follow. It has no answer.
    void send_via(const std::string& way) {
        shares_ = way == "shared";
        writer_.reset();
        if (way == "writer") writer_.emplace(producer_.make_writer());
    }

    // TOPIC PARTITION TIMESTAMP KEY VALUE [HEADER VALUE]..., with -1 for "unset". It has no answer.
    void send(std::istream& words) {
        const auto owner = std::make_shared<kurier::owned_record>();
        kurier::owned_record& given = *owner;
        given.topic = next<std::string>(words);
        if (const auto partition = next<std::int32_t>(words); partition != -1) given.partition = partition;
        if (const auto time = next<std::int64_t>(words); time != -1)
            given.timestamp = kurier::timestamp{std::chrono::milliseconds{time}};
        given.key = next_bytes(words);
        given.value = next_bytes(words);
        while (!words.eof()) given.headers.push_back({next_bytes(words).value(), next_bytes(words)});

        outcome& slot = outcomes_.emplace_back();
        const auto report = [this, &slot](kurier::error_code error, const kurier::delivery& delivery) {
            const std::lock_guard lock{mutex_};
            slot = {error, delivery, slot.callbacks + 1};
            if (!error || dead_letters_.empty()) return;
            kurier::owned_record dead = delivery.failed_record().value();
            dead.topic = dead_letters_;
            if (const auto refusal = producer_.try_send_serialized(dead)) slot.error = refusal;
        };
        kurier::detail::with_view(given, [&](const kurier::record& record) {
            const kurier::error_code refusal = writer_   ? writer_->try_send(record, report)
                                               : shares_ ? producer_.send_shared(record, owner, report)
                                                         : producer_.send(record, report);
            if (refusal) slot.error = refusal;
        });
    }

    void tell_outcomes() {
        const std::lock_guard lock{mutex_};
        answer(outcomes_.size() - told_);
        for (; told_ < outcomes_.size(); ++told_) tell(outcomes_[told_]);
    }

    // TOPIC PARTITION OFFSET GROUP GENERATION MEMBER
    static std::pair<std::vector<kurier::partition_offset>, kurier::group_metadata> offsets_in(std::istream& words) {
        return {{{next<std::string>(words), next<std::int32_t>(words), next<std::int64_t>(words), {}, "from kurier"}},
                {next<std::string>(words), next<std::int32_t>(words), next_bytes(words).value()}};
    }

    // NAME PARTITIONS REPLICAS [SETTING VALUE]..., with -1 for "unset"
    static kurier::new_topic topic_in(std::istream& words) {
        kurier::new_topic topic{.name = next<std::string>(words)};
        for (auto* field : {&topic.partitions, &topic.replication_factor}) {
            if (const auto count = next<std::int32_t>(words); count != -1) *field = count;
        }
        for (std::string name; words >> name;) topic.settings.emplace_back(name, next<std::string>(words));
        return topic;
    }

    kurier::error_code call(const std::string& name, std::chrono::milliseconds limit, std::istream& words) {
        if (name == "connect") return producer_.connect(limit);
        if (name == "create") return producer_.create_topic(topic_in(words), limit);
        if (name == "flush") return producer_.flush(limit);
        if (name == "close") return producer_.close(limit);
        if (name == "init") return producer_.init_transactions(limit);
        if (name == "begin") return producer_.begin_transaction();
        if (name == "commit") return producer_.commit_transaction(limit);
        if (name == "abort") return producer_.abort_transaction(limit);
        if (name != "offsets") throw std::invalid_argument{"no such command: " + name};
        const auto [offsets, group] = offsets_in(words);
        return producer_.send_offsets_to_transaction(offsets, group, limit);
    }

    kurier::error_code call_async(const std::string& name, std::chrono::milliseconds limit, std::istream& words) {
        std::promise<kurier::error_code> promise;
        std::future<kurier::error_code> result = promise.get_future();
        auto done = [kept = std::move(promise)](kurier::error_code error) mutable { kept.set_value(error); };
        if (name == "connect") {
            producer_.async_connect(limit, std::move(done));
        } else if (name == "create") {
            producer_.async_create_topic(topic_in(words), limit, std::move(done));
        } else if (name == "init") {
            producer_.async_init_transactions(limit, std::move(done));
        } else if (name == "commit") {
            producer_.async_commit_transaction(limit, std::move(done));
        } else if (name == "abort") {
            producer_.async_abort_transaction(limit, std::move(done));
        } else if (name == "offsets") {
            const auto [offsets, group] = offsets_in(words);
            producer_.async_send_offsets_to_transaction(offsets, group, limit, std::move(done));
        } else {
            return call(name, limit, words);
        }
        return result.get();
    }

    std::mutex mutex_;
    std::deque<outcome> outcomes_;
    std::size_t told_ = 0;
    std::string dead_letters_;  // Their topic, which is set before the first send.
    producer_type producer_;
    std::optional<kurier::basic_writer<producer_type::policies_type>> writer_;
    bool shares_ = false;
};

void serve(const kurier::config& config, const std::string& ca_file) {
    std::optional<console> by_hand{std::in_place, config, ca_file};
    std::optional<flood> load;
    answer("");
    for (std::string line; std::getline(std::cin, line);) {
        std::istringstream words{line};
        const auto command = next<std::string>(words);
        if (command == "cut") {
            answer(cut_connections());
        } else if (command == "flood") {  // TOPIC LEDGER ROUND_SIZE
            by_hand.reset();
            const auto topic = next<std::string>(words);
            const auto path = next<std::string>(words);
            load.emplace(config, topic, path, next<std::int32_t>(words));
        } else if (command == "progress") {
            answer(load.value().succeeded(), load.value().failed());
        } else if (command == "finish") {
            const flood::totals totals = load.value().finish();
            load.reset();
            answer(totals.sent, totals.retries, totals.replaced_producers, totals.losses);
        } else {
            by_hand.value().obey(command, words);
        }
    }
}

}  // namespace
}  // namespace driver

int main(int argc, char** argv) try {
    const std::span args{argv, static_cast<std::size_t>(argc)};
    const auto option = [&](std::string_view name) -> std::string {
        return argc == 4 && args[2] == name ? args[3] : "";
    };
    if (argc < 2) return 2;

    boost::asio::thread_pool pool{1};
    kurier::config config = kurier::config::from_file(args[1]);
    config.log.level = kurier::log_level::debug;
    if (const std::string claim = option("--token-claim"); !claim.empty()) driver::provide_tokens(config, pool, claim);
    std::cerr << config;
    driver::serve(config, option("--own-context"));
    return 0;
} catch (const kurier::config_error& error) {
    driver::answer(error.what());
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
