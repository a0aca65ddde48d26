#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/config/lookalikes.hpp>
#include <kurier/detail/config/secrets.hpp>
#include <kurier/detail/config/text.hpp>
#include <kurier/security_config.hpp>

namespace kurier::detail::settings {

struct jaas_login {
    std::string username{};
    std::string password{};
    bool delegation_token = false;
    sasl_config::named_values options{};  ///< Of a module that takes no password.
};

/// Reads `sasl.jaas.config`: `Module required name="value" ...;`. No error quotes any of the text.
class jaas_parser {
public:
    explicit jaas_parser(std::string_view text) : rest_{text} {}

    jaas_login parse() {
        const std::string module = token();
        const bool takes_password = module.ends_with(".PlainLoginModule") || module.ends_with(".ScramLoginModule");
        const auto is_module = [&](std::string_view ending) { return module.ends_with(ending); };
        if (!takes_password && !any_word(".OAuthBearerLoginModule .IAMLoginModule .Krb5LoginModule", is_module)) {
            fail(
                "its login module is not one for PLAIN, SCRAM, OAUTHBEARER, AWS MSK IAM or Kerberos; for another, set "
                "sasl.custom_mechanism in code");
        }
        if (!is_control_flag(token())) fail("expected \"required\" after the login module");

        jaas_login login;
        while (!take(';') && !rest_.empty()) {
            const std::string option = token();
            if (!take('=')) fail("expected name=\"value\"");
            if (takes_password) {
                keep(login, option, token());
            } else {
                login.options.emplace(login.options.begin(), option, token());  // The last of a name counts.
            }
        }
        skip_filler();
        if (!rest_.empty()) fail("text follows the ';', and only one login module is allowed");
        return login;
    }

private:
    [[noreturn]] static void fail(std::string_view why) { refuse({"sasl.jaas.config cannot be used: ", why}); }

    static bool is_control_flag(std::string_view word) {
        return same_ignoring_case(word, "required") || same_ignoring_case(word, "requisite") ||
               same_ignoring_case(word, "sufficient") || same_ignoring_case(word, "optional");
    }

    static void keep(jaas_login& login, std::string_view option, std::string_view value) {
        if (option == "username") {
            login.username = value;
        } else if (option == "password") {
            login.password = value;
        } else if (option == "tokenauth") {
            login.delegation_token = same_ignoring_case(value, "true");
        } else if (option != "serviceName" && !option.starts_with("user_")) {  // For Kerberos, and for brokers.
            fail("it has an option other than username, password and tokenauth");
        }
    }

    void skip_past(std::string_view mark) {
        const std::size_t at = rest_.find(mark, 2);
        rest_.remove_prefix(at == nowhere ? rest_.size() : at + mark.size());
    }

    void skip_filler() {
        for (rest_ = trim_front(rest_); rest_.starts_with("//") || rest_.starts_with("/*"); rest_ = trim_front(rest_)) {
            skip_past(rest_[1] == '/' ? "\n" : "*/");
        }
    }

    bool take(char mark) {
        skip_filler();
        if (!rest_.starts_with(mark)) return false;
        rest_.remove_prefix(1);
        return true;
    }

    std::string token() {
        if (take('"')) return quoted('"');
        if (take('\'')) return quoted('\'');
        const std::string_view word = rest_.substr(0, rest_.find_first_of(" \t\f\r\n=;\"'"));
        if (word.empty()) fail("expected Module required name=\"value\" ...;");
        if (const std::string_view odd = lookalike_in(word); !odd.empty()) fail(join({"it has ", odd}));
        rest_.remove_prefix(word.size());
        return std::string{word};
    }

    std::string quoted(char quote) {
        std::string value;
        while (!rest_.empty() && rest_.front() != quote) {
            const bool escaped = rest_.front() == '\\' && rest_.size() > 1;
            value += escaped ? unescape(rest_[1]) : rest_[0];
            rest_.remove_prefix(escaped ? 2 : 1);
        }
        // A curly mark that was meant to close the value lets it run on to the end, or into the next option.
        const bool ran_on = rest_.empty() || value.ends_with('=') || runs_into_secret(value);
        if (ran_on && has(value, curly_quotes)) fail(join({"it has ", curly_quotes.complaint}));
        if (rest_.empty()) fail("a quotation mark is not closed");
        rest_.remove_prefix(1);
        return value;
    }

    std::string_view rest_;
};

}  // namespace kurier::detail::settings
