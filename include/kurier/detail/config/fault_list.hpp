#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <kurier/detail/config/text.hpp>
#include <kurier/error.hpp>

namespace kurier::detail::settings {

/// Gathers what is wrong with some settings, so that one `config_error` tells all of it, a line each.
class fault_list {
public:
    void add(std::string_view fault) {
        if (++count_ <= most_shown) lines_ += join({count_ > 1 ? "\n" : "", fault});
    }

    /// Runs a step, and keeps the `config_error` that it may throw, with `place` before it.
    template <class Step>
    void check(Step step, std::string_view place = {}) {
        try {
            step();
        } catch (const config_error& error) {
            add(join({place, error.what()}));
        }
    }

    void throw_if_any() const {
        if (count_ > most_shown) refuse({lines_, "\nand ", std::to_string(count_ - most_shown), " more"});
        if (count_ > 0) refuse({lines_});
    }

private:
    static constexpr std::size_t most_shown = 20;

    std::string lines_;
    std::size_t count_ = 0;
};

}  // namespace kurier::detail::settings
