#pragma once

#include <cstddef>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/record.hpp>

#include "options.hpp"
#include "terminal.hpp"

namespace console {

/// Makes records of lines, as the options say.
class record_maker {
public:
    explicit record_maker(const options& chosen) : options_(chosen) {
        headers_.reserve(chosen.headers.size());
        for (const auto& [name, value] : chosen.headers) headers_.push_back({name, value});
    }

    /// It refers to the line, and to this.
    kurier::record from(std::string_view line) const {
        const std::string& delimiter = options_.key_delimiter;
        const std::size_t at = delimiter.empty() ? std::string_view::npos : line.find(delimiter);
        kurier::record record{.topic = options_.topic, .headers = headers_, .partition = options_.partition};
        record.key = at == std::string_view::npos ? std::nullopt : field(line.substr(0, at));
        record.value = field(at == std::string_view::npos ? line : line.substr(at + delimiter.size()));
        if (!record.key && options_.fixed_key) record.key = *options_.fixed_key;
        return record;
    }

private:
    kurier::bytes_view field(std::string_view bytes) const {
        return bytes.empty() && options_.empty_is_null ? kurier::bytes_view{std::nullopt} : kurier::bytes_view{bytes};
    }

    const options& options_;
    std::vector<kurier::header> headers_;
};

/// Every byte is sent, which may surprise whoever saved a text file on Windows.
inline void check_first_line(std::string_view line, const std::string& name, bool quiet) {
    if (line.starts_with("\xFF\xFE") || line.starts_with("\xFE\xFF")) {
        throw std::runtime_error{name +
                                 ": this is UTF-16: convert it with `iconv -f UTF-16 -t UTF-8`, or send its "
                                 "bytes as they are with -D or -W"};
    }
    if (quiet) return;
    if (line.starts_with("\xEF\xBB\xBF"))
        say(name + " begins with a byte-order mark, which is kept in its first record");
    if (line.ends_with('\r')) say(name + R"( has lines that end in \r\n; the \r is kept, unless you give -D '\r\n')");
}

inline void tee(std::string_view line, std::string_view delimiter) {
    if (!(std::cout << line << delimiter << std::flush)) throw std::runtime_error{"cannot write to standard output"};
}

}  // namespace console
