#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <kurier/detail/aws/msk_messages.hpp>
#include <kurier/detail/aws/regions.hpp>
#include <kurier/detail/sasl/credential_cache.hpp>
#include <kurier/detail/sasl/oauthbearer.hpp>
#include <kurier/sasl.hpp>

namespace kurier::detail::aws {

inline std::string_view keys_defect(const access_keys& keys, timestamp now) noexcept {
    return keys.expires_at <= now ? "the keys have ended" : "";
}

using key_cache = credential_cache<access_keys, keys_defect>;

enum class msk_form : std::uint8_t { iam, bearer };

/// AWS_MSK_IAM, or OAUTHBEARER with AWS's tokens. Each authentication is signed afresh.
class msk_mechanism final : public sasl_mechanism {
public:
    /// How often keys without an end are fetched again, since other programs rotate those in files.
    static constexpr std::chrono::seconds reread_interval{60};

    msk_mechanism(msk_form form, key_cache keys, std::string bootstrap_region, logger log)
        : form_(form), keys_(std::move(keys)), bootstrap_region_(std::move(bootstrap_region)), log_(std::move(log)) {}

    std::string_view name() const override { return form_ == msk_form::iam ? "AWS_MSK_IAM" : "OAUTHBEARER"; }

    std::unique_ptr<sasl_exchange> start(const sasl_peer& peer) override {
        return std::make_unique<exchange>(*this, std::string{peer.host});
    }

    time_point poll(instant now, const std::function<void()>& wake) override {
        if (now.steady >= reread_at_) {
            reread_at_ = never;
            fetch_soon(now.steady);
        }
        time_point next = keys_.poll(now, wake);
        const access_keys* keys = keys_.current(now);
        if (keys != nullptr && keys->is_static() && reread_at_ == never) reread_at_ = now.steady + reread_interval;

        std::erase_if(pauses_, [now](const auto& pause) { return pause.second <= now.steady; });
        for (const auto& [host, end] : pauses_) next = std::min(next, end);
        return std::min(next, reread_at_);
    }

private:
    class exchange final : public sasl_exchange {
    public:
        exchange(msk_mechanism& owner, std::string host) : owner_(&owner), host_(std::move(host)) {}

        sasl_step step(std::string_view answer, instant now) override {
            switch (stage_) {
                case stage::fresh: return offer(now);
                case stage::offered: return hear_verdict(answer);
                case stage::refused: break;
            }
            return sasl_step::fail(broker_errc::sasl_authentication_failed, "the broker refused the token");
        }

        bool on_refused(std::string_view reason, time_point now) override {
            return owner_->on_refused(host_, reason, now);
        }

    private:
        enum class stage : std::uint8_t { fresh, offered, refused };

        sasl_step offer(instant now) {
            sasl_step first = owner_->first_step(host_, now);
            if (first.next == sasl_step::kind::send) stage_ = stage::offered;
            return first;
        }

        sasl_step hear_verdict(std::string_view answer) {
            const bool is_iam = owner_->form_ == msk_form::iam;
            if (is_iam ? is_iam_welcome(answer) : answer.empty()) {
                owner_->on_accepted();
                return sasl_step::done();
            }
            if (is_iam) {
                return sasl_step::fail(broker_errc::sasl_authentication_failed,
                                       "the broker's answer is not that of AWS_MSK_IAM, version 2020_10_22");
            }
            stage_ = stage::refused;
            return sasl_step::send({bearer_separator});  // The broker then repeats its answer as an error.
        }

        msk_mechanism* owner_;
        std::string host_;
        stage stage_ = stage::fresh;
    };

    sasl_step first_step(const std::string& host, instant now) {
        if (pauses_.contains(host)) return sasl_step::wait();
        const access_keys* keys = keys_.current(now);
        if (keys == nullptr) return keys_.step_without();

        std::string region = region_of_host(host);
        if (region.empty()) region = keys->region;
        if (region.empty()) region = likely_region_of_host(host);
        if (region.empty()) region = bootstrap_region_;
        if (region.empty()) {
            return sasl_step::fail(
                errc::sasl_no_credentials,
                "AWS MSK IAM needs a region, and the broker's name has none: set AWS_REGION to one such as eu-west-1");
        }
        skew_ = keys->skew;
        return sasl_step::send(form_ == msk_form::iam ? iam_message(*keys, region, host, now.wall)
                                                      : bearer_message({bearer_token(*keys, region, now.wall)}));
    }

    void fetch_soon(time_point now) noexcept { keys_.rejected(now); }

    void on_accepted() noexcept {
        keys_.accepted();
        has_blamed_clock_ = false;
    }

    // All refusals have one error code, so only their words tell them apart.
    bool on_refused(const std::string& host, std::string_view reason, time_point now) {
        const auto says = [reason](std::string_view words) { return reason.find(words) != settings::nowhere; };
        if (says("Too many connects")) {
            // Up to a second more, by the clock's microseconds, spreads out producers that were refused together.
            constexpr std::chrono::seconds pause{1};
            pauses_[host] = now + pause + now.time_since_epoch() % std::chrono::milliseconds{1} * 1000;
            return true;
        }
        if (says("Cannot change principals")) return true;  // A new connection may have any.

        fetch_soon(now);
        const bool blames_clock = says("Signature expired") || says("Signature not yet current") || !skew_.empty();
        if (blames_clock && !std::exchange(has_blamed_clock_, true)) {
            warn(log_, "AWS MSK IAM needs the right time, so check this machine's clock" + skew_);
        }
        return says("Session too short");
    }

    msk_form form_;
    key_cache keys_;
    std::string bootstrap_region_;
    logger log_;
    time_point reread_at_ = never;
    std::map<std::string, time_point> pauses_;  ///< Until when each broker is left alone.
    std::string skew_;                          ///< Of the keys that signed last.
    bool has_blamed_clock_ = false;
};

}  // namespace kurier::detail::aws
