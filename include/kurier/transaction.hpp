#pragma once

#include <boost/system/system_error.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include <kurier/detail/util/invoke_noexcept.hpp>
#include <kurier/error.hpp>

namespace kurier {

/// A consumer's place in its group, as any consumer library can tell it. With `group_id` alone the broker cannot
/// fence a consumer that has lost its partitions.
struct group_metadata {
    std::string group_id{};
    std::int32_t generation_id = -1;  ///< Or the member epoch.
    std::string member_id{};
    std::optional<std::string> group_instance_id{};
};

/// A consumer's position to commit: the offset of the next record that it should read.
struct partition_offset {
    std::string topic{};
    std::int32_t partition = 0;
    std::int64_t offset = 0;
    std::optional<std::int32_t> leader_epoch{};
    std::string metadata{};
};

/// What to do about an error from a transactional producer.
enum class remedy : std::uint8_t {
    call_again,  ///< Make the same call again.
    abort,       ///< Abort the transaction; the producer can then begin another.
    give_up,     ///< Close this producer, or mend the program or its settings.
};

/// For an error from a transaction call, or from `send` within a transaction.
[[nodiscard]] inline remedy remedy_for(error_code error) noexcept {
    if (error.category() == client_category()) {
        switch (static_cast<errc>(error.value())) {
            case errc::timed_out:
            case errc::too_many_topics:
            case errc::buffer_full: return remedy::call_again;
            case errc::record_too_large:
            case errc::invalid_topic:
            case errc::unknown_partition:
            case errc::invalid_timestamp:
            case errc::out_of_memory:
            case errc::policy_failed:
            case errc::delivery_timeout:
            case errc::purged:
            case errc::transaction_failed:
            case errc::transaction_aborted: return remedy::abort;
            default: return remedy::give_up;
        }
    }
    if (error.category() != broker_category()) {
        return error == boost::system::errc::operation_canceled ? remedy::call_again : remedy::give_up;
    }
    switch (static_cast<broker_errc>(error.value())) {
        case broker_errc::cluster_authorization_failed:
        case broker_errc::unsupported_sasl_mechanism:
        case broker_errc::illegal_sasl_state:
        case broker_errc::unsupported_version:
        case broker_errc::invalid_txn_state:
        case broker_errc::invalid_producer_id_mapping:
        case broker_errc::invalid_transaction_timeout:
        case broker_errc::transactional_id_authorization_failed:
        case broker_errc::sasl_authentication_failed:
        case broker_errc::producer_fenced: return remedy::give_up;
        default: return remedy::abort;
    }
}

/// Begins a transaction, and aborts it at the end of the scope unless it was committed. With a blocking producer the
/// destructor waits for the abort, up to max.block.ms; with an `async_producer` it only starts it, and
/// `async_abort_transaction` waits for the end. The producer must outlive the guard, and must not be moved meanwhile.
template <class Producer>
class [[nodiscard]] transaction_guard {
public:
    /// Throws `boost::system::system_error` if no transaction can begin.
    explicit transaction_guard(Producer& owner) : producer_(&owner) {
        if (const error_code error = owner.begin_transaction())
            throw boost::system::system_error{error, "begin_transaction"};
        number_ = owner.transactions_begun();
    }

    /// If no transaction can begin, `error` says why and the guard does nothing.
    transaction_guard(Producer& owner, error_code& error) {
        error = owner.begin_transaction();
        if (error) return;
        producer_ = &owner;
        number_ = owner.transactions_begun();
    }

    transaction_guard(transaction_guard&& other) noexcept
        : producer_(std::exchange(other.producer_, nullptr)), number_(other.number_) {}
    transaction_guard& operator=(transaction_guard&&) = delete;

    ~transaction_guard() {
        if (!armed()) return;

        // If the transaction was ended some other way, the producer refuses this and nothing happens.
        detail::invoke_noexcept([this] {
            if constexpr (requires { producer_->abort_transaction(); }) {
                static_cast<void>(producer_->abort_transaction());
            } else {
                producer_->async_abort_transaction([](error_code /*ignored*/) {});
            }
        });
    }

    /// The blocking producer's `commit_transaction`, with its optional timeout. After an error the guard stays armed.
    template <class... Timeout>
    [[nodiscard]] error_code commit(Timeout... limit) {
        if (!armed()) return errc::no_transaction;
        const error_code error = producer_->commit_transaction(limit...);
        if (!error) release();
        return error;
    }

    /// Leaves the transaction to the caller, as after `async_commit_transaction`.
    void release() noexcept { producer_ = nullptr; }

private:
    // A later transaction is not this guard's.
    bool armed() const noexcept { return producer_ != nullptr && producer_->transactions_begun() == number_; }

    Producer* producer_ = nullptr;
    std::uint64_t number_ = 0;
};

}  // namespace kurier
