#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace kurier::detail::settings {

/// A setting's name, its field in one config, and its format. The types are erased, so that the code for a format is
/// compiled once, however many settings have it. It borrows all three.
class field {
public:
    template <class Value, class Format>
    field(const char* name, const Value& value, const Format* format) noexcept
        : name_(name), value_(&value), format_(format), operations_(&typed<Value, Format>::table) {}

    std::string_view name() const noexcept { return name_; }

    /// Whether the value is in range.
    bool allowed() const { return operations_->allowed(*this); }

    /// Text that parses to the same value.
    std::string text() const { return operations_->text(*this); }

    /// What is allowed, in words.
    std::string expected() const { return operations_->expected(*this); }

    /// Changes the config, which must not be const. False, with no change, if the text is bad or out of range.
    bool assign(std::string_view given) const { return operations_->assign(*this, given); }

private:
    struct operations {
        bool (*allowed)(const field&);
        std::string (*text)(const field&);
        std::string (*expected)(const field&);
        bool (*assign)(const field&, std::string_view);
    };

    template <class Value, class Format>
    struct typed {
        static const Value& value(const field& of) noexcept { return *static_cast<const Value*>(of.value_); }
        static const Format& format(const field& of) noexcept { return *static_cast<const Format*>(of.format_); }

        static bool allowed(const field& of) { return format(of).allows(value(of)); }
        static std::string text(const field& of) { return format(of).print(value(of)); }
        static std::string expected(const field& of) { return format(of).expected(); }

        static bool assign(const field& to, std::string_view given) {
            Value parsed = value(to);
            if (!format(to).parse(given, parsed) || !format(to).allows(parsed)) return false;
            const_cast<Value&>(value(to)) = std::move(parsed);
            return true;
        }

        static constexpr operations table{allowed, text, expected, assign};
    };

    const char* name_;
    const void* value_;
    const void* format_;
    const operations* operations_;
};

}  // namespace kurier::detail::settings
