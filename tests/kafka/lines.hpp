#pragma once

// How the drivers talk to driver.py: each line of input is a command, and each answer a line of fields with tabs
// between.

#include <charconv>
#include <cstddef>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <kurier/delivery.hpp>
#include <kurier/error.hpp>
#include <kurier/transaction.hpp>

namespace driver {

template <class T>
T next(std::istream& words) {
    T value{};
    if (!(words >> value)) throw std::invalid_argument{"a command lacks an argument"};
    return value;
}

/// "-" is null, and "x6869" is "hi".
inline std::optional<std::string> next_bytes(std::istream& words) {
    const auto word = next<std::string>(words);
    if (word == "-") return std::nullopt;
    std::string bytes(word.size() / 2, '\0');
    for (std::size_t at = 0; at < bytes.size(); ++at)
        std::from_chars(&word[2 * at + 1], &word[2 * at + 3], reinterpret_cast<unsigned char&>(bytes[at]), 16);
    return bytes;
}

template <class... Fields>
void answer(const Fields&... fields) {
    ((std::cout << fields << '\t'), ...) << std::endl;
}

inline std::string words_for(kurier::error_code error) { return error ? error.message() : ""; }

inline std::string_view remedy_words(kurier::error_code error) {
    constexpr std::string_view names[] = {"call_again", "abort", "give_up"};
    return error ? names[static_cast<std::size_t>(kurier::remedy_for(error))] : "";
}

struct outcome {
    kurier::error_code error{};
    kurier::delivery delivery{};
    int callbacks = 0;
};

inline void tell(const outcome& told) {
    const auto& [error, delivery, callbacks] = told;
    answer(words_for(error), delivery.cause(), to_string(delivery.persistence()), delivery.partition(),
           delivery.offset(), delivery.timestamp().time_since_epoch().count(), callbacks);
}

}  // namespace driver
