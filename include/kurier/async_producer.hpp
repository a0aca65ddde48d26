#pragma once

#include <kurier/detail/util/prerequisites.hpp>

#include <thread>

#include <boost/asio/async_result.hpp>
#include <boost/asio/deferred.hpp>

#include <kurier/accumulator.hpp>
#include <kurier/detail/asio/blocking.hpp>
#include <kurier/detail/asio/cheap_clock.hpp>
#include <kurier/detail/asio/fork_detector.hpp>
#include <kurier/detail/asio/io_thread.hpp>
#include <kurier/detail/asio/operations.hpp>
#include <kurier/detail/asio/tcp_stream.hpp>
#include <kurier/owned_record.hpp>
#include <kurier/transaction.hpp>

namespace kurier {

/// How far a call that sends many records got. The first `accepted` are on their way; `error` is about the next.
struct [[nodiscard]] send_result {
    std::size_t accepted = 0;
    error_code error{};
};

/// A producer on the caller's event loop. Nothing in it blocks.
///
/// - **Threads.** Any thread may call it, unless the threading policy is `single_threaded`.
/// - **Callbacks** run on its executor, one at a time, and in send order within a partition.
/// - **`async_` calls** take any completion token, `deferred` by default. A handler runs once, on its own executor,
///   never inside the call. Cancelling gives up the wait and leaves the work, so a record may still arrive; a send
///   that still waits for room is taken back, and only then does total cancellation work.
/// - **The loop** has work until `async_close` completes or the producer is destroyed, which completes all that is
///   pending with `asio::error::operation_aborted`. Policies and callbacks live until the loop has done that. If
///   the loop is destroyed first, callbacks run then, and handlers are destroyed without running, as Asio's are.
template <class Policies>
class basic_async_producer {
    using deferred = boost::asio::deferred_t;
    using kind = detail::call_request::kind;

public:
    using executor_type = boost::asio::any_io_executor;
    using policies_type = Policies;
    using partitioner_type = typename Policies::partitioner;
    using compressor_type = typename Policies::compressor;
    using record_type = detail::record_of<Policies>;
    using owned_record_type = basic_owned_record<decltype(record_type::key), decltype(record_type::value)>;

    /// Throws `config_error`. It starts to connect, and does not wait for that.
    basic_async_producer(executor_type executor, const config& settings, policy_set<Policies> policies = {})
        : executor_(std::move(executor)) {
        start(settings, std::move(policies));
    }

    basic_async_producer(basic_async_producer&&) noexcept = default;
    basic_async_producer& operator=(basic_async_producer&&) = delete;

    virtual ~basic_async_producer() { end(); }

    executor_type get_executor() const noexcept { return executor_; }

    /// Copies the record into its batch, or returns why not, such as `errc::buffer_full`. If it was accepted,
    /// `callback(error_code, const delivery&)` runs exactly once; if not, the callback is left as it was.
    template <detail::delivery_callback Callback>
    [[nodiscard, gnu::always_inline]] error_code try_send(const record_type& given, Callback&& callback) {
        return send_with(given, std::forward<Callback>(callback), detail::never_wait{});
    }

    /// Without a callback, a failure goes to `config::on_error`.
    [[nodiscard]] error_code try_send(const record_type& given) { return try_send(given, detail::no_callback{}); }

    /// Sends records in order, each with a copy of the callback, and stops at the first that is refused.
    template <detail::delivery_callback Callback = detail::no_callback>
    send_result try_send_many(std::span<const record_type> records, const Callback& callback = {}) {
        return send_many_with(records, callback, detail::never_wait{});
    }

    /// Waits for room, up to max.block.ms, and then for the outcome. The record's bytes are borrowed until then.
    template <detail::token_for<delivery> Token = deferred>
    auto async_send(const record_type& given, Token&& token = {}) {
        return initiate_send(given, std::forward<Token>(token));
    }

    template <std::same_as<owned_record_type> Owned, detail::token_for<delivery> Token = deferred>
    auto async_send(Owned given, Token&& token = {}) {
        return initiate_send(std::move(given), std::forward<Token>(token));
    }

    /// Like `try_send`, but waits for room, up to max.block.ms. It completes once the record is accepted.
    template <detail::delivery_callback Callback, detail::token_for Token = deferred>
    auto async_enqueue(const record_type& given, Callback&& callback, Token&& token = {}) {
        return initiate_enqueue(given, std::forward<Callback>(callback), std::forward<Token>(token));
    }

    template <std::same_as<owned_record_type> Owned, detail::delivery_callback Callback,
              detail::token_for Token = deferred>
    auto async_enqueue(Owned given, Callback&& callback, Token&& token = {}) {
        return initiate_enqueue(std::move(given), std::forward<Callback>(callback), std::forward<Token>(token));
    }

    /// Completes when there is room for the record that was last refused with `errc::buffer_full`.
    template <detail::token_for Token = deferred>
    auto async_wait_capacity(Token&& token = {}) {
        return initiate_call({kind::capacity}, timeout::none(), std::forward<Token>(token));
    }

    // The calls below are documented with their blocking twins in `basic_producer`.

    template <detail::token_for Token = deferred>
    auto async_connect(timeout limit, Token&& token = {}) {
        return initiate_call({kind::connect}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_connect(Token&& token = {}) {
        return async_connect(max_block(), std::forward<Token>(token));
    }

    template <detail::token_for<std::vector<partition_info>> Token = deferred>
    auto async_partitions_for(std::string topic, timeout limit, Token&& token = {}) {
        const auto start = [this](auto handler, std::string name, timeout within) {
            if (forked()) return this->complete_in_child(std::move(handler), std::vector<partition_info>{});
            const auto waiting = this->template park<std::vector<partition_info>>(std::move(handler));
            const auto done = [waiting, name, &known = metadata()](detail::failure result) {
                std::vector<partition_info> found;
                if (!result && !detail::invoke_noexcept([&] { found = partitions_in(known.snapshot(), name); }))
                    result = {errc::out_of_memory};
                waiting->complete(result, std::move(found));
            };
            detail::submit(engine_, {kind::find_topic, {}, name}, within, *waiting, done);
        };
        return initiate<std::vector<partition_info>>(start, std::forward<Token>(token), std::move(topic), limit);
    }

    template <detail::token_for<std::vector<partition_info>> Token = deferred>
    auto async_partitions_for(std::string topic, Token&& token = {}) {
        return async_partitions_for(std::move(topic), max_block(), std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_flush(timeout limit, Token&& token = {}) {
        return initiate_call({kind::flush}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_flush(Token&& token = {}) {
        return async_flush(timeout::none(), std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_close(timeout limit, Token&& token = {}) {
        return initiate_call({kind::close}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_close(Token&& token = {}) {
        return async_close(longest_close(), std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_init_transactions(timeout limit, Token&& token = {}) {
        return initiate_call({kind::init}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_init_transactions(Token&& token = {}) {
        return async_init_transactions(max_block(), std::forward<Token>(token));
    }

    /// Opens a transaction. It asks no broker, so it never waits.
    [[nodiscard]] error_code begin_transaction() {
        return forked() ? errc::forked : engine_->sender().calls().begin_transaction();
    }

    /// How many times `begin_transaction` has succeeded, which tells one transaction from the next.
    std::uint64_t transactions_begun() const noexcept {
        return forked() ? 0 : engine_->sender().calls().transactions_begun();
    }

    template <detail::token_for Token = deferred>
    auto async_send_offsets_to_transaction(std::vector<partition_offset> offsets, group_metadata group, timeout limit,
                                           Token&& token = {}) {
        return initiate_call({kind::send_offsets, {}, {}, {std::move(group), std::move(offsets)}}, limit,
                             std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_send_offsets_to_transaction(std::vector<partition_offset> offsets, group_metadata group,
                                           Token&& token = {}) {
        return async_send_offsets_to_transaction(std::move(offsets), std::move(group), max_block(),
                                                 std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_commit_transaction(timeout limit, Token&& token = {}) {
        return initiate_call({kind::commit}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_commit_transaction(Token&& token = {}) {
        return async_commit_transaction(max_block(), std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_abort_transaction(timeout limit, Token&& token = {}) {
        return initiate_call({kind::abort}, limit, std::forward<Token>(token));
    }

    template <detail::token_for Token = deferred>
    auto async_abort_transaction(Token&& token = {}) {
        return async_abort_transaction(max_block(), std::forward<Token>(token));
    }

    /// The current snapshot, at once. It has the topics that are in use.
    kurier::cluster cluster() const { return forked() ? kurier::cluster{} : metadata().snapshot(); }

    /// For listeners, all-topics mode and update requests; the producer makes the updates. Not for a forked child.
    kurier::metadata& metadata() const noexcept { return engine_->sender().known(); }

    producer_stats stats() const { return forked() ? producer_stats{} : state_->records.stats(); }

    /// Why the last call that failed did so, in words, and empty if its error says all. A thread that has just been
    /// given an error hears of that one. With no such call since one that waited and succeeded, the newest trouble with
    /// a broker that is not over.
    std::string last_cause() const { return forked() ? std::string{} : engine_->sender().last_cause(); }

    /// Has batches compressed on `executor`, up to `parallelism` at once, and no longer on the producer's own.
    void compress_on(executor_type executor, std::size_t parallelism = 1)
        requires std::same_as<typename Policies::threading, thread_safe>
    {
        if (forked()) return;
        const std::weak_ptr<detail::accumulator_core> weak = shared_core();
        auto start = [executor = std::move(executor), weak] {
            boost::asio::post(executor, [weak] {
                if (const auto alive = weak.lock()) alive->compression.help();
            });
        };
        const detail::record_store::guard lock{core().store};
        core().compression.use_helpers(std::move(start), std::max<std::size_t>(parallelism, 1));
    }

private:
    template <class>
    friend class basic_producer;

    struct state {
        state(const config& settings, policy_set<Policies> policies, std::uint64_t seed)
            : records(settings, std::move(policies), seed) {}

        accumulator<Policies> records;
        detail::cheap_clock clock;  // Under the accumulator's lock.
    };

    // With a thread of its own. That is kept here, so that the producer is whole as either of its types.
    basic_async_producer(const config& settings, policy_set<Policies> policies)
        : thread_(std::make_unique<detail::io_thread>(settings.linger.count() == 0)), executor_(thread_->executor()) {
        start(settings, std::move(policies));
    }

    void start(const config& settings, policy_set<Policies> policies) {
        state_ = std::make_shared<state>(settings, std::move(policies), fresh_seed());
        policy_set<Policies>& objects = detail::accumulator_access::policies(state_->records);
        const bool one_thread = thread_ || !std::same_as<typename Policies::threading, thread_safe>;
        engine_ = detail::engine::start(executor_, one_thread, shared_core(), objects.authenticator.mechanism(settings),
                                        detail::transport_access::streams(objects.transport), fresh_seed());
    }

    // The destructor's work. None of it takes memory.
    void end() noexcept {
        if (!engine_) return;
        if (forked()) {
            detail::abandon(engine_);
            detail::abandon(thread_);
        } else if (!thread_ || thread_->is_current()) {
            engine_->abandon();
        } else {
            end_with_thread();
        }
    }

    void end_with_thread() noexcept {
        const timeout limit = core().store.settings.close_timeout;
        const time_point deadline = limit.from(time_point::clock::now());
        static_cast<void>(wait_for({kind::close}, limit));
        thread_->at_end([last = engine_.get()] { last->finish(); });
        engine_->abandon();
        thread_->join_by(deadline);
        thread_->destroy_loop();  // What its handlers own may still use the producer.
        // A thread that compresses may hold the policies a moment longer, and they may refer to what the caller
        // destroys next.
        const std::weak_ptr<state> policies = std::exchange(state_, nullptr);
        engine_.reset();
        thread_.reset();
        while (!policies.expired()) std::this_thread::yield();
    }

    error_code wait_for(detail::call_request request, timeout limit) noexcept {
        if (forked()) return errc::forked;
        if (thread_->is_current()) return tell({errc::would_deadlock});
        const time_point deadline = request.deadline = limit.from(time_point::clock::now());
        detail::blocking_call made{std::move(request), engine_->sender().calls(), *engine_->handlers()};
        return tell(made.run(deadline));
    }

    error_code tell(const detail::failure& result) const noexcept {
        if (result) core().store.tell(result);
        return result.error;
    }

    std::uint64_t fresh_seed() const noexcept {
        return static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count()) ^
               reinterpret_cast<std::uintptr_t>(this);
    }

    bool forked() const noexcept { return fork_.in_child(); }
    detail::accumulator_core& core() const noexcept { return detail::accumulator_access::core(state_->records); }
    std::shared_ptr<detail::accumulator_core> shared_core() const noexcept { return {state_, &core()}; }
    timeout max_block() const noexcept { return core().store.settings.max_block; }
    timeout longest_close() const noexcept {
        const config& settings = core().store.settings;
        using span = std::chrono::duration<double>;
        return span{settings.max_block} + span{settings.delivery_timeout} + span{settings.close_timeout};
    }

    static std::vector<partition_info> partitions_in(const kurier::cluster& snapshot, std::string_view topic) {
        const auto found = snapshot.partitions(topic);
        return {found.begin(), found.end()};
    }

    template <class Callback, class Patience>
    [[gnu::always_inline]] error_code send_with(const record_type& given, Callback&& callback, Patience&& patience) {
        if (forked()) [[unlikely]]
            return errc::forked;
        return detail::accumulator_access::accept(state_->records, given, std::forward<Callback>(callback),
                                                  state_->clock, patience);
    }

    template <class Callback, class Patience>
    send_result send_many_with(std::span<const record_type> records, const Callback& callback, Patience patience) {
        send_result result{.error = forked() ? errc::forked : error_code{}};
        while (result.accepted < records.size() && !result.error) {
            result.accepted += detail::accumulator_access::accept_many(
                state_->records, records.subspan(result.accepted), callback, state_->clock, patience, result.error);
        }
        return result;
    }

    template <class... Results, class Handler>
    std::shared_ptr<detail::parked<Results...>> park(Handler handler) const {
        return detail::parked_handler<Handler, Results...>::park(std::move(handler), executor_, engine_->handlers());
    }

    template <class Handler, class... Results>
    void complete_in_child(Handler handler, Results... results) {
        detail::complete_in_child(executor_, thread_ != nullptr, std::move(handler), std::move(results)...);
    }

    template <class... Results, class Start, class Token, class... Arguments>
    auto initiate(Start start, Token&& token, Arguments&&... arguments) {
        auto while_loop_lives = [this, start]<class... Given>(Given&&... given) {
            if (!engine_->context_ended()) start(std::forward<Given>(given)...);
        };
        return boost::asio::async_initiate<Token, void(error_code, Results...)>(
            detail::initiation<decltype(while_loop_lives)>{while_loop_lives, executor_}, token,
            std::forward<Arguments>(arguments)...);
    }

    template <class Token>
    auto initiate_call(detail::call_request request, timeout limit, Token&& token) {
        const auto start = [this](auto handler, detail::call_request given, timeout within) {
            if (forked()) return this->complete_in_child(std::move(handler));
            const auto waiting = this->template park<>(std::move(handler));
            detail::submit(engine_, std::move(given), within, *waiting,
                           [waiting](const detail::failure& result) { waiting->complete(result); });
        };
        return initiate<>(start, std::forward<Token>(token), std::move(request), limit);
    }

    template <class Record, class Patience>
    error_code send_or_park(const Record& given, Patience& patience) {
        error_code error;
        detail::with_view(
            given, [&](const record_type& view) { error = send_with(view, std::move(*patience.callback), patience); });
        return error;
    }

    template <class Record, class Token>
    auto initiate_send(Record&& given, Token&& token) {
        const auto start = [this](auto handler, const std::decay_t<Record>& item) {
            if (!forked()) return this->start_send(item, this->template park<delivery>(std::move(handler)));
            this->complete_in_child(std::move(handler),
                                    detail::lone_delivery({errc::forked}, item.topic, item.partition.value_or(-1)));
        };
        return initiate<delivery>(start, std::forward<Token>(token), std::forward<Record>(given));
    }

    template <class Record>
    void start_send(const Record& given, const std::shared_ptr<detail::parked<delivery>>& waiting) {
        auto callback = [waiting](error_code error, const delivery& outcome) {
            waiting->complete({error, error ? detail::delivery_access::cause(outcome) : nullptr}, outcome);
        };
        const auto decided = [waiting](const detail::failure& result, const delivery& outcome) {
            if (result) waiting->complete(result, outcome);
        };
        detail::failure refused;
        detail::parking_wait<decltype(callback), decltype(decided)> patience{
            &core(), &callback,     decided, detail::allow_cancelling(engine_, given.topic, given.partition, *waiting),
            true,    &refused.cause};
        refused.error = send_or_park(given, patience);
        if (refused)
            waiting->complete(refused, detail::lone_delivery(refused, given.topic, given.partition.value_or(-1)));
    }

    template <class Record, class Callback, class Token>
    auto initiate_enqueue(Record&& given, Callback&& callback, Token&& token) {
        const auto start = [this](auto handler, const std::decay_t<Record>& item, std::decay_t<Callback> on_outcome) {
            if (forked()) return this->complete_in_child(std::move(handler));
            this->start_enqueue(item, on_outcome, this->template park<>(std::move(handler)));
        };
        return initiate<>(start, std::forward<Token>(token), std::forward<Record>(given),
                          std::forward<Callback>(callback));
    }

    template <class Record, class Callback>
    void start_enqueue(const Record& given, Callback& callback, const std::shared_ptr<detail::parked<>>& waiting) {
        const auto decided = [waiting](const detail::failure& result, const delivery& /*outcome*/) {
            waiting->complete(result);
        };
        detail::failure refused;
        detail::parking_wait<Callback, decltype(decided)> patience{
            &core(), &callback,     decided, detail::allow_cancelling(engine_, given.topic, given.partition, *waiting),
            false,   &refused.cause};
        refused.error = send_or_park(given, patience);
        if (!patience.parked) waiting->complete(refused);
    }

    std::unique_ptr<detail::io_thread> thread_;  // Null on the caller's loop.
    executor_type executor_;
    std::shared_ptr<state> state_;
    std::shared_ptr<detail::engine> engine_;
    detail::fork_detector fork_;
};

using async_producer = basic_async_producer<default_policies>;

}  // namespace kurier
