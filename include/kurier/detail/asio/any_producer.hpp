#pragma once

#include <boost/asio/any_io_executor.hpp>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <kurier/detail/asio/async_operation.hpp>
#include <kurier/detail/asio/cheap_clock.hpp>
#include <kurier/detail/asio/fork_detector.hpp>
#include <kurier/detail/client/any_accumulator.hpp>
#include <kurier/detail/client/call_request.hpp>
#include <kurier/metadata.hpp>
#include <kurier/sasl.hpp>
#include <kurier/writer_options.hpp>

namespace kurier::detail {

class batch_feed;
class engine;
class io_thread;
class shared_state;
class stream_factory;
class wake_signal;
class writer_ring;
struct send_ticket;

/// What a producer is made of, with the types of its policies erased.
struct producer_parts {
    std::shared_ptr<any_accumulator> records;  ///< It keeps the policies alive too.
    std::unique_ptr<sasl_mechanism> mechanism;
    std::shared_ptr<stream_factory> streams;
    bool thread_safe;
};

/// What a writer needs of its producer, and may keep for longer than that lives.
struct writer_parts {
    std::shared_ptr<writer_ring> ring;
    std::shared_ptr<wake_signal> wake;
};

/// An executor that runs the handlers of `inner` one at a time.
asio::any_io_executor make_serial_executor(const asio::any_io_executor& inner, std::function<void()> on_dropped);

/// The caller's event loop. A program without one does not name `make_serial`, and so does not compile it.
struct callers_loop {
    asio::any_io_executor executor;
    decltype(&make_serial_executor) make_serial = make_serial_executor;
};

/// All of a producer that depends on no policy, callback or handler. The public classes have the contracts.
class any_producer {
public:
    /// Without a `loop` it has a thread of its own.
    any_producer(producer_parts parts, std::optional<callers_loop> loop);
    any_producer(any_producer&& other) noexcept;
    any_producer& operator=(any_producer&&) = delete;
    ~any_producer();

    /// The destructor's work, which may be done earlier. None of it takes memory.
    void end() noexcept;

    /// Different for each producer.
    static std::uint64_t fresh_seed() noexcept;

    const asio::any_io_executor& executor() const noexcept { return executor_; }
    bool has_thread() const noexcept { return thread_ != nullptr; }
    bool forked() const noexcept { return fork_.in_child(); }
    bool context_ended() const noexcept;
    std::weak_ptr<handler_queue> handlers() const noexcept;

    timeout max_block() const noexcept;
    timeout longest_close() const noexcept;

    kurier::cluster cluster() const;
    kurier::metadata& metadata() const noexcept;
    producer_stats stats() const;
    std::size_t purge(const topic_filter& which) noexcept;
    std::string last_cause() const;
    void compress_on(asio::any_io_executor helpers, std::size_t parallelism);
    error_code begin_transaction() noexcept;
    std::uint64_t transactions_begun() const noexcept;
    writer_parts add_writer(const writer_options& options);

    // These are for a spool, whose producer has a thread.

    shared_state& shared() const noexcept;
    bool on_io_thread() const noexcept;
    void attach(batch_feed& feed) noexcept;

    /// Keeps the cause for this thread's `last_cause`, and returns the error.
    error_code with_cause(const failure& result) const noexcept;

    // These block, and are for a producer with a thread.

    error_code call(call_request request, timeout limit) noexcept;
    std::vector<partition_info> partitions_for(std::string_view topic, timeout limit, error_code& error);
    failure append_or_wait(slow_append send) noexcept;

    using slow_path_of_call = std::function<error_code(slow_append)>;
    using sender_of_call = std::function<error_code(callback_source, const slow_path_of_call&)>;

    /// `send` appends a record for that topic and partition, with the callback and the slow path that it is given.
    delivery send_and_wait(const sender_of_call& send, std::string_view topic, std::int32_t partition,
                           error_code& error);

    // These start `async_` calls.

    void start_call(const std::shared_ptr<async_operation<>>& operation, call_request request, timeout limit);
    void start_partitions_for(const std::shared_ptr<async_operation<std::vector<partition_info>>>& operation,
                              std::string topic, timeout limit);

    /// Completes an `async_send` from the callback of its failed record.
    static void fail_send(async_operation<delivery>& operation, error_code error, const delivery& outcome) noexcept;

    /// An `async_send` or `async_enqueue`, while its record is being appended. It is the slow path of that append.
    class async_append {
    public:
        async_append(any_producer& producer, std::shared_ptr<async_operation<delivery>> send, std::string_view topic,
                     std::int32_t partition);
        async_append(any_producer& producer, std::shared_ptr<async_operation<>> enqueue, std::string_view topic,
                     std::int32_t partition);

        error_code operator()(slow_append send) noexcept;

        /// After the append. It completes the operation, unless that has more to wait for.
        void finish() noexcept;

    private:
        // Has one operation or the other.
        struct completion {
            void operator()(const failure& result, const delivery& outcome) const noexcept;

            std::shared_ptr<async_operation<delivery>> send;
            std::shared_ptr<async_operation<>> enqueue;
        };

        any_producer& producer_;
        completion complete_;
        send_ticket* ticket_;  // Null if it cannot be cancelled.
        failure refused_;
        delivery outcome_;  // Of a send that is refused.
        bool waits_ = false;
    };

protected:
    cheap_clock& clock() noexcept { return clock_; }

private:
    void end_with_thread() noexcept;

    std::unique_ptr<io_thread> thread_;  // Null on the caller's loop.
    asio::any_io_executor executor_;
    std::shared_ptr<any_accumulator> records_;
    std::shared_ptr<engine> engine_;
    fork_detector fork_;
    cheap_clock clock_;  // Under the accumulator's lock.
};

}  // namespace kurier::detail
