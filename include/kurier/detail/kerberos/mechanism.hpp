#pragma once

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <kurier/detail/kerberos/handshake.hpp>
#include <kurier/detail/kerberos/ticket_office.hpp>
#include <kurier/detail/sasl/credential_cache.hpp>
#include <kurier/detail/util/worker.hpp>
#include <kurier/sasl.hpp>

namespace kurier::detail::kerberos {

inline std::string_view defect_of(const tickets& held, timestamp now) noexcept {
    return held.expires_at <= now ? "the ticket for the broker has expired" : "";
}

/// GSSAPI. Each broker's ticket is kept and renewed by itself, and gives way only to a new one for that broker.
/// Handshakes have threads apart from the one that asks the KDC, so they go on while that is silent.
class mechanism final : public sasl_mechanism {
public:
    /// How long a broker's ticket is renewed after its last handshake, and how long a missing one is asked for.
    static constexpr std::chrono::hours keep_renewing{7 * 24};
    static constexpr std::chrono::minutes keep_asking{5};

    mechanism(std::shared_ptr<library> calls, const login& wanted, logger log)
        : calls_(std::move(calls)),
          service_(wanted.service),
          office_(std::make_shared<ticket_office>(calls_, wanted)),
          log_(std::move(log)) {}

    std::string_view name() const override { return "GSSAPI"; }

    std::unique_ptr<sasl_exchange> start(const sasl_peer& peer) override {
        const std::string host{peer.host};
        auto known = brokers_.find(host);
        if (known == brokers_.end()) {
            known =
                brokers_.emplace(host, std::make_shared<broker>(service_name{service_, host}, cache_for(host))).first;
            if (wake_) wake_();  // The next poll asks for its ticket.
        }
        return std::make_unique<exchange>(*this, known->second);
    }

    time_point poll(instant now, const std::function<void()>& wake) override {
        if (!wake_) wake_ = wake;
        now_ = now.steady;
        std::erase_if(brokers_,
                      [&](const auto& each) { return each.second.use_count() == 1 && each.second->idle(now); });
        time_point due = never;
        for (const auto& [host, each] : brokers_) due = std::min(due, each->cache.poll(now, wake));
        return due;
    }

private:
    using ticket_cache = credential_cache<tickets, defect_of>;

    struct broker {
        broker(service_name its_name, ticket_cache its_cache)
            : name(std::move(its_name)), cache(std::move(its_cache)) {}

        bool idle(instant now) const noexcept {
            return now.steady - used_at > (cache.current(now) != nullptr ? keep_renewing : keep_asking);
        }

        service_name name;
        ticket_cache cache;
        worker thread;
        time_point used_at{};
    };

    class exchange final : public sasl_exchange {
    public:
        exchange(mechanism& owner, std::shared_ptr<broker> peer) noexcept : owner_(&owner), broker_(std::move(peer)) {}

        sasl_step step(std::string_view answer, instant now) override {
            broker_->used_at = now.steady;
            if (!handshake_) {
                const tickets* held = broker_->cache.current(now);
                if (held == nullptr) return broker_->cache.step_without();
                handshake_ = std::make_shared<handshake>(owner_->calls_->context(*held, broker_->name));
            }
            if (!next_.valid()) return begin_step(answer);
            if (next_.wait_for(std::chrono::seconds{0}) != std::future_status::ready) return sasl_step::wait();

            sasl_step next = next_.get();
            if (next.next == sasl_step::kind::done) broker_->cache.accepted();
            return next;
        }

        // The broker may have a new key, for which the ticket is not.
        bool on_refused(std::string_view /*reason*/, time_point now) override {
            broker_->cache.rejected(now);
            return false;
        }

    private:
        sasl_step begin_step(std::string_view answer) try {
            const auto task = std::make_shared<std::packaged_task<sasl_step()>>(
                [state = handshake_, bytes = std::string{answer}] { return state->step(bytes); });
            next_ = task->get_future();
            broker_->thread.post([task, wake = owner_->wake_] {
                (*task)();
                wake();
            });
            return sasl_step::wait();
        } catch (const std::system_error& error) {
            return no_thread(error).as_step();
        }

        mechanism* owner_;
        std::shared_ptr<broker> broker_;
        std::shared_ptr<handshake> handshake_;
        std::future<sasl_step> next_;
    };

    static fetch_failure no_thread(const std::system_error& error) {
        return {std::string{"no thread could be started: "} + error.what(), true};
    }

    static ticket_office::answer fetch(ticket_office& office, const std::string& host, time_point asked_at) try {
        return office.ticket_for(host, asked_at);
    } catch (const std::exception& error) {
        return fetch_failure{error.what(), true};
    }

    ticket_cache cache_for(const std::string& host) {
        const auto ask = [this, host](const ticket_cache::receiver& receive) {
            try {
                thread_.post([office = office_, host, receive, now = now_] { receive(fetch(*office, host, now)); });
            } catch (const std::system_error& error) {
                receive(no_thread(error));
            }
        };
        // The library has time limits of its own for a KDC. This one is for a file that never answers.
        constexpr std::chrono::minutes answer_timeout{15};
        return {ask, std::string{failure_label}, answer_timeout, log_};
    }

    std::shared_ptr<library> calls_;
    std::string service_;
    std::shared_ptr<ticket_office> office_;  ///< Only `thread_` calls it.
    logger log_;
    worker thread_;
    std::map<std::string, std::shared_ptr<broker>> brokers_;
    std::function<void()> wake_;
    time_point now_{};
};

}  // namespace kurier::detail::kerberos
