#pragma once

// The load of a chaos run. Audit.java holds its ledger against the topic, and knows the constants below.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "kafka/credentials.hpp"

namespace driver {

/// A file of all that the producer said, in the order in which it said it.
class ledger {
public:
    enum class fate : std::int16_t {
        not_written = 1,
        possibly_written,
        written,
        refused,
        committed,  // This and the next two are about a round, not a record.
        aborted,
        undecided,
    };

    explicit ledger(const std::string& path) : file_(path, std::ios::binary) {
        file_.exceptions(std::ios::failbit | std::ios::badbit);
    }

    void enter(std::int32_t number, fate what, std::int32_t partition = -1, std::int64_t offset = -1) {
        const entry made{number, what, static_cast<std::int16_t>(partition), offset};
        const std::lock_guard lock{mutex_};
        file_.write(reinterpret_cast<const char*>(&made), sizeof made);
    }

private:
    struct entry {
        std::int32_t number;
        fate what;
        std::int16_t partition;
        std::int64_t offset;
    };

    std::mutex mutex_;
    std::ofstream file_;
};

/// Sends the numbers from 0 up, in rounds. Thread `n % 4` sends record `n`, and two records in three have a key. With
/// a transactional.id each round is a transaction, and every seventh is aborted.
class flood {
public:
    struct totals {
        std::int32_t sent = 0;
        std::uint64_t retries = 0;
        int replaced_producers = 0;
        int losses = 0;
    };

    flood(kurier::config config, std::string topic, const std::string& ledger_path, std::int32_t round_size)
        : config_(std::move(config)), topic_(std::move(topic)), round_size_(round_size), ledger_(ledger_path) {
        config_.on_error = [this](kurier::error_code /*records_lost*/, const kurier::delivery& evidence) {
            std::cerr << evidence.cause() << '\n';
            ++losses_;
        };
        leader_ = std::jthread{[this](const std::stop_token& stop) { run(stop); }};
    }

    /// The records that were acknowledged so far or, with transactions, committed.
    std::int64_t succeeded() const { return transactional() ? committed_ : written_; }

    /// The records that failed so far, and the transaction calls that timed out.
    std::int64_t failed() const { return failed_; }

    /// Ends the round, and closes the producer.
    totals finish() {
        leader_.request_stop();
        leader_.join();
        totals_.losses = losses_;
        return totals_;
    }

private:
    using fate = ledger::fate;
    static constexpr std::int32_t threads = 4;

    bool transactional() const { return !config_.transactional_id.empty(); }

    void run(const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            producer_type producer{config_};
            kurier::error_code fatal;
            if (transactional()) fatal = persist([&] { return producer.init_transactions(); });
            while (!fatal && !stop.stop_requested()) {
                if (transactional()) {
                    fatal = transact(producer);
                } else {
                    send_round(producer);
                }
                std::this_thread::sleep_for(std::chrono::milliseconds{10});  // Leaves the brokers some CPU.
            }
            if (fatal) {
                std::cerr << "giving up a producer: " << fatal.message() << ": " << producer.last_cause() << '\n';
                ++totals_.replaced_producers;
            }
            static_cast<void>(producer.close());  // The ledger has each outcome.
            totals_.retries += producer.stats().traffic.retries;
        }
    }

    template <class Call>
    kurier::error_code persist(Call call) {
        kurier::error_code error = call();
        for (; error && kurier::remedy_for(error) == kurier::remedy::call_again; error = call()) ++failed_;
        return error;
    }

    // Commits whatever became of the records: to refuse is the producer's job.
    kurier::error_code transact(producer_type& producer) {
        if (const kurier::error_code error = producer.begin_transaction()) return error;
        const std::int32_t round = totals_.sent / round_size_;
        send_round(producer);
        if (round % 14 == 6) static_cast<void>(producer.flush());  // So that some aborts have their records in the log.
        if (round % 7 != 6) {
            const kurier::error_code error = persist([&] { return producer.commit_transaction(); });
            if (!error) committed_ += round_size_;
            if (!error || kurier::remedy_for(error) == kurier::remedy::give_up) {
                ledger_.enter(round, error ? fate::undecided : fate::committed);
                return error;
            }
        }
        ledger_.enter(round, fate::aborted);
        return persist([&] { return producer.abort_transaction(); });
    }

    void send_round(producer_type& producer) {
        const std::int32_t first = std::exchange(totals_.sent, totals_.sent + round_size_);
        std::vector<std::jthread> senders;
        senders.reserve(threads);
        for (std::int32_t thread = 0; thread < threads; ++thread) {
            senders.emplace_back([&producer, this, start = first + thread, end = totals_.sent] {
                for (std::int32_t number = start; number < end; number += threads) send(producer, number);
            });
        }
    }

    void send(producer_type& producer, std::int32_t number) {
        const std::string value = std::to_string(number);
        const auto key = number % 3 != 0 ? std::optional{std::to_string(number % 100)} : std::nullopt;
        const auto report = [this, number](kurier::error_code error, const kurier::delivery& outcome) {
            const bool absent = outcome.persistence() == kurier::persistence::not_written;
            const fate failure = absent ? fate::not_written : fate::possibly_written;
            ledger_.enter(number, error ? failure : fate::written, outcome.partition(), outcome.offset());
            ++(error ? failed_ : written_);
        };
        if (producer.send({.topic = topic_, .key = key, .value = value}, report)) ledger_.enter(number, fate::refused);
    }

    kurier::config config_;
    std::string topic_;
    std::int32_t round_size_;  // A multiple of `threads`.
    ledger ledger_;
    totals totals_;
    std::atomic<std::int64_t> written_ = 0;
    std::atomic<std::int64_t> committed_ = 0;
    std::atomic<std::int64_t> failed_ = 0;
    std::atomic<int> losses_ = 0;
    std::jthread leader_;
};

}  // namespace driver
