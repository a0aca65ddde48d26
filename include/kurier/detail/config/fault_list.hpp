#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <kurier/error.hpp>

namespace kurier::detail::settings {

/// Gathers what is wrong with some settings, so that one `config_error` tells all of it, a line each.
class fault_list {
public:
    void add(std::string_view fault) {
        if (++count_ > most_shown) return;
        if (count_ > 1) lines_ += '\n';
        lines_ += fault;
    }

    /// Runs a step, and keeps the `config_error` that it may throw, with `place` before it.
    template <class Step>
    void check(Step step, std::string_view place = {}) {
        try {
            step();
        } catch (const config_error& error) {
            add(std::string{place}.append(error.what()));
        }
    }

    void throw_if_any() const {
        if (count_ > most_shown) throw config_error{lines_ + "\nand " + std::to_string(count_ - most_shown) + " more"};
        if (count_ > 0) throw config_error{lines_};
    }

private:
    static constexpr std::size_t most_shown = 20;

    std::string lines_;
    std::size_t count_ = 0;
};

}  // namespace kurier::detail::settings
