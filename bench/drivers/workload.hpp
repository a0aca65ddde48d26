#pragma once

// What a driver is asked to send. Driver.java and franz.go take the same arguments and make the same records.

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

/// Arguments of the form NAME=VALUE. compare/workloads.py explains each.
class arguments {
public:
    arguments(int count, char** words) {
        for (const std::string word : std::span{words + 1, words + count}) {
            const std::size_t sign = word.find('=');
            values_[word.substr(0, sign)] = word.substr(sign + 1);
        }
    }

    const std::string& text(const std::string& name) const {
        if (!values_.contains(name)) throw std::invalid_argument{"the argument " + name + "=VALUE is missing"};
        return values_.at(name);
    }

    std::size_t number(const std::string& name) const { return std::stoul(text(name)); }

private:
    std::map<std::string, std::string> values_;
};

/// Record `i` of a workload, at no cost beyond a little arithmetic.
class record_source {
public:
    explicit record_source(const arguments& args)
        : corpus_(std::filesystem::file_size(args.text("corpus")), '\0'),
          value_bytes_(args.number("size")),
          keyed_(args.number("keyed") != 0),
          drifts_(args.number("drift") != 0) {
        std::ifstream{args.text("corpus"), std::ios::binary}.read(corpus_.data(), std::ssize(corpus_));
        if (corpus_.size() < corpus_cycle_bytes + value_bytes_) throw std::invalid_argument{"the corpus is too short"};
        for (std::size_t n = 0; n < key_count; ++n) {
            const std::string digits = std::to_string(n * 7919);
            keys_.append("user-").append(key_bytes - 5 - digits.size(), '0').append(digits);
        }
        for (std::size_t n = 0; n < args.number("topics"); ++n) {
            topics_.push_back(args.text("topic") + "-" + std::to_string(n));
        }
    }

    bool keyed() const { return keyed_; }
    const std::vector<std::string>& topics() const { return topics_; }
    std::size_t topic_index(std::size_t i) const { return topics_.size() == 1 ? 0 : i % topics_.size(); }
    std::string_view topic(std::size_t i) const { return topics_[topic_index(i)]; }
    std::string_view key(std::size_t i) const { return {&keys_[i % key_count * key_bytes], key_bytes}; }
    std::string_view value(std::size_t i) const {
        return {&corpus_[i * value_bytes_ % corpus_cycle_bytes], drifts_ ? drifting_size(i) : value_bytes_};
    }

private:
    static constexpr std::size_t key_count = 65536;
    static constexpr std::size_t key_bytes = 16;
    static constexpr std::size_t corpus_cycle_bytes = std::size_t{4} << 20;

    // Every 1,024 records it moves to another of twelve powers of two, up to the workload's size, and varies below
    // that.
    std::size_t drifting_size(std::size_t i) const {
        const std::size_t most = value_bytes_ >> (i / 1024 * 7 % 12);
        return most - i * 7919 % (most / 2 + 1);
    }

    std::string corpus_;
    std::string keys_;
    std::vector<std::string> topics_;
    std::size_t value_bytes_;
    bool keyed_;
    bool drifts_;
};

/// A driver's `main`: calls `drive(arguments)`, and reports what it throws.
int guarded_main(int count, char** words, auto drive) noexcept {
    try {
        drive(arguments{count, words});
        return 0;
    } catch (const std::exception& error) {
        static_cast<void>(std::fprintf(stderr, "%s: %s\n", *words, error.what()));
        return 1;
    }
}

}  // namespace bench
