#pragma once

#include <kurier/detail/buffer/payload_source.hpp>
#include <kurier/detail/requests/topic_creation.ipp>
#include <kurier/detail/util/compile_mode.hpp>

#include <algorithm>
#include <boost/asio/post.hpp>
#include <boost/assert.hpp>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include <kurier/detail/asio/any_producer.hpp>
#include <kurier/detail/asio/async_operation.ipp>
#include <kurier/detail/asio/blocking.hpp>
#include <kurier/detail/asio/cancellation.hpp>
#include <kurier/detail/asio/io_thread.hpp>
#include <kurier/detail/asio/serial_executor.hpp>
#include <kurier/detail/client/add_writer.hpp>
#include <kurier/detail/client/any_accumulator.ipp>
#include <kurier/detail/txn/transaction_requests.ipp>

namespace kurier::detail {

KURIER_INLINE asio::any_io_executor make_serial_executor(const asio::any_io_executor& inner,
                                                         std::function<void()> on_dropped) {
    return serial_executor::over(inner, std::move(on_dropped));
}

inline bool needs_serial(const asio::any_io_executor& executor, bool several_threads) noexcept {
    return several_threads || executor.target<asio::io_context::executor_type>() == nullptr;
}

inline std::shared_ptr<spin_plan> spin_plan_for(const config& settings) {
    return settings.linger.count() == 0 ? std::make_shared<spin_plan>() : nullptr;
}

KURIER_INLINE any_producer::any_producer(producer_parts parts, std::optional<callers_loop> loop)
    : thread_(loop ? nullptr : std::make_unique<io_thread>(spin_plan_for(parts.records->settings()))),
      executor_(loop ? std::move(loop->executor) : asio::any_io_executor{thread_->executor()}),
      records_(std::move(parts.records)),
      engine_(engine::start(executor_, loop && needs_serial(executor_, parts.thread_safe) ? loop->make_serial : nullptr,
                            {records_, &records_->core()}, std::move(parts.mechanism), std::move(parts.streams),
                            thread_ ? thread_->plan() : nullptr, fresh_seed())) {}

KURIER_INLINE any_producer::any_producer(any_producer&& other) noexcept = default;

KURIER_INLINE any_producer::~any_producer() = default;

KURIER_INLINE void any_producer::end() noexcept {
    if (!engine_) return;
    if (forked()) {
        leak(engine_);
        leak(thread_);
    } else if (!has_thread() || thread_->is_current()) {
        engine_->abort();
    } else {
        end_with_thread();
    }
}

KURIER_INLINE void any_producer::end_with_thread() noexcept {
    const timeout limit = records_->settings().close_timeout;
    const time_point deadline = limit.from(time_point::clock::now());
    static_cast<void>(call({call_request::kind::close}, limit));
    thread_->at_end([last = engine_.get()] { last->finish(); });
    engine_->abort();
    thread_->join_by(deadline);
    thread_->destroy_loop();  // What its handlers own may still use the producer.

    // A thread that compresses may hold the policies a moment longer, and they may refer to what the caller
    // destroys next.
    const std::weak_ptr<any_accumulator> policies = std::exchange(records_, nullptr);
    engine_.reset();
    thread_.reset();
    while (!policies.expired()) std::this_thread::yield();
}

KURIER_INLINE std::uint64_t any_producer::fresh_seed() noexcept {
    const auto now = static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count());
    return now ^ reinterpret_cast<std::uintptr_t>(&now);  // Another thread has another stack.
}

KURIER_INLINE bool any_producer::context_ended() const noexcept { return engine_->context_ended(); }

KURIER_INLINE std::weak_ptr<handler_queue> any_producer::handlers() const noexcept { return engine_->handlers(); }

KURIER_INLINE timeout any_producer::max_block() const noexcept { return records_->settings().max_block; }

KURIER_INLINE timeout any_producer::longest_close() const noexcept {
    const config& settings = records_->settings();
    using span = std::chrono::duration<double>;
    const span for_records = records_->core().shared().topic_settings().longest_delivery_timeout();
    return span{settings.max_block} + for_records + span{settings.close_timeout};
}

KURIER_INLINE kurier::cluster any_producer::cluster() const {
    return forked() ? kurier::cluster{} : metadata().snapshot();
}

KURIER_INLINE kurier::metadata& any_producer::metadata() const noexcept { return engine_->sender().metadata(); }

KURIER_INLINE producer_stats any_producer::stats() const {
    return forked() ? producer_stats{} : records_->stats(time_point::clock::now());
}

KURIER_INLINE std::size_t any_producer::purge(const topic_filter& which) noexcept {
    return forked() ? 0 : records_->purge(which);
}

KURIER_INLINE std::string any_producer::last_cause() const {
    return forked() ? std::string{} : engine_->sender().last_cause();
}

KURIER_INLINE void any_producer::compress_on(asio::any_io_executor helpers, std::size_t parallelism) {
    if (forked()) return;
    auto start =
        std::make_shared<const std::function<void()>>([helpers = std::move(helpers), weak = std::weak_ptr{records_}] {
            asio::post(helpers, [weak] {
                if (const auto alive = weak.lock()) batch_compressor{alive->core().shared()}.help();
            });
        });
    records_->core().shared().lock().compression().use_helpers(std::move(start), std::max<std::size_t>(parallelism, 1));
}

KURIER_INLINE error_code any_producer::begin_transaction() noexcept {
    return forked() ? errc::forked : engine_->sender().calls().begin_transaction();
}

KURIER_INLINE std::uint64_t any_producer::transactions_begun() const noexcept {
    return forked() ? 0 : engine_->sender().calls().transactions_begun();
}

KURIER_INLINE writer_parts any_producer::add_writer(const writer_options& options) {
    if (forked()) throw boost::system::system_error{errc::forked};
    const tick_counter counter;
    shared_state& shared = records_->core().shared();
    const auto clock = [counter, start = counter.scale()] { return counter.scale(start); };
    wait_for_ring wait;
    if (has_thread() && !thread_->is_current()) wait = std::bind_front(&blocking_ring::wait_for, std::ref(shared));
    return {detail::add_writer(shared, options, clock, wait), shared.wake()};
}

KURIER_INLINE shared_state& any_producer::shared() const noexcept { return records_->core().shared(); }
KURIER_INLINE bool any_producer::on_io_thread() const noexcept { return thread_->is_current(); }
KURIER_INLINE void any_producer::attach(batch_feed& feed) noexcept { engine_->sender().attach(feed); }

KURIER_INLINE error_code any_producer::with_cause(const failure& result) const noexcept {
    if (result) records_->core().shared().lock().causes().set_for_thread(result);
    return result.error;
}

KURIER_INLINE error_code any_producer::call(call_request request, timeout limit) noexcept {
    if (forked()) return errc::forked;
    BOOST_ASSERT(has_thread());
    if (thread_->is_current()) return with_cause({errc::would_deadlock});
    blocking_call made{std::move(request), limit.from(time_point::clock::now()), engine_->sender().calls(),
                       *engine_->handlers()};
    return with_cause(made.run());
}

inline std::vector<partition_info> partitions_in(const cluster& snapshot, std::string_view topic) {
    const std::span<const partition_info> found = snapshot.partitions(topic);
    return {found.begin(), found.end()};
}

KURIER_INLINE std::vector<partition_info> any_producer::partitions_for(std::string_view topic, timeout limit,
                                                                       error_code& error) {
    error = call(call_request::find_topic(std::string{topic}), limit);
    return error ? std::vector<partition_info>{} : partitions_in(cluster(), topic);
}

KURIER_INLINE failure any_producer::append_or_wait(slow_append send) noexcept {
    accumulator_core& core = records_->core();
    if (core.shared().try_blank(send)) return {};
    blocking_wait strategy{core.shared(), thread_->is_current()};
    return core.append(std::move(send), strategy);
}

KURIER_INLINE delivery any_producer::send_and_wait(const sender_of_call& send, std::string_view topic,
                                                   std::int32_t partition, error_code& error) {
    latch finished;
    delivery outcome;
    failure result;
    const auto callback = [&](error_code code, const delivery& of) {
        result = {code, delivery_access::cause(of)};
        outcome = code ? with_own_record(of) : of;
        finished.open();
    };
    const auto slow_path = [&](slow_append slow) {
        const std::string_view final_topic = slow.topic;  // An interceptor may have changed it.
        const incoming_record& record = slow.record;
        const failure refused = append_or_wait(std::move(slow));
        if (refused) outcome = refused_delivery(refused, final_topic, record);
        return refused.error;
    };
    const bool deadlocks = !forked() && thread_->is_current();
    error = deadlocks ? with_cause({errc::would_deadlock}) : send(source_of(callback).erased(), std::ref(slow_path));
    if (deadlocks || error == errc::forked) return lone_delivery({error}, topic, partition);
    if (error) return outcome;

    records_->flush();
    finished.wait_until(never);
    error = result.error;
    locked state = records_->core().shared().lock();
    state.causes().on_call_ended(result);
    state.causes().set_for_thread(result);
    return outcome;
}

KURIER_INLINE void any_producer::start_call(const std::shared_ptr<async_operation<>>& operation, call_request request,
                                            timeout limit) {
    submit(engine_, std::move(request), limit, *operation,
           [operation](const failure& result) { operation->complete(result); });
}

KURIER_INLINE void any_producer::start_partitions_for(
    const std::shared_ptr<async_operation<std::vector<partition_info>>>& operation, std::string topic, timeout limit) {
    const auto done = [operation, topic, &known = metadata()](failure result) {
        std::vector<partition_info> found;
        if (!result && !invoke_noexcept([&] { found = partitions_in(known.snapshot(), topic); }))
            result = {errc::out_of_memory};
        operation->complete(result, std::move(found));
    };
    submit(engine_, call_request::find_topic(std::move(topic)), limit, *operation, done);
}

KURIER_INLINE void any_producer::fail_send(async_operation<delivery>& operation, error_code error,
                                           const delivery& outcome) noexcept {
    operation.complete({error, delivery_access::cause(outcome)}, with_own_record(outcome));
}

KURIER_INLINE any_producer::async_append::async_append(any_producer& producer,
                                                       std::shared_ptr<async_operation<delivery>> send,
                                                       std::string_view topic, std::int32_t partition)
    : producer_(producer),
      complete_{std::move(send), nullptr},
      ticket_(allow_cancelling(producer.engine_, topic, partition, *complete_.send)) {}

KURIER_INLINE any_producer::async_append::async_append(any_producer& producer,
                                                       std::shared_ptr<async_operation<>> enqueue,
                                                       std::string_view topic, std::int32_t partition)
    : producer_(producer),
      complete_{nullptr, std::move(enqueue)},
      ticket_(allow_cancelling(producer.engine_, topic, partition, *complete_.enqueue)) {}

KURIER_INLINE error_code any_producer::async_append::operator()(slow_append send) noexcept {
    accumulator_core& core = producer_.records_->core();
    async_wait strategy{core, complete_, ticket_, complete_.send != nullptr};
    const std::string_view topic = send.topic;
    const incoming_record& record = send.record;
    refused_ = core.append(std::move(send), strategy);
    if (refused_ && complete_.send) outcome_ = refused_delivery(refused_, topic, record);
    waits_ = strategy.waits();
    return refused_.error;
}

KURIER_INLINE void any_producer::async_append::finish() noexcept {
    if (!waits_) complete_(refused_, outcome_);
}

// A send that is accepted goes on to wait for its record's callback.
KURIER_INLINE void any_producer::async_append::completion::operator()(const failure& result,
                                                                      const delivery& outcome) const noexcept {
    if (enqueue) enqueue->complete(result);
    if (send && result) send->complete(result, outcome);
}

}  // namespace kurier::detail
