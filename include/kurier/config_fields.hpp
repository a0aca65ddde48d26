#pragma once

// `config` without the settings parser, which is all that a policy needs. A file that calls `to_string`, or any of
// its functions but `idempotent`, includes <kurier/config.hpp>.

#include <kurier/detail/util/prerequisites.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <kurier/compressor.hpp>
#include <kurier/delivery.hpp>
#include <kurier/detail/config/history.hpp>
#include <kurier/detail/util/compile_mode.hpp>
#include <kurier/error.hpp>
#include <kurier/log.hpp>
#include <kurier/node.hpp>
#include <kurier/security_config.hpp>

namespace kurier {

/// How many replicas must have a record before the broker acknowledges it.
enum class acks : std::int8_t { all = -1, none = 0, leader = 1 };

/// The values of the `partitioner` setting, which are librdkafka's, and Java's round robin.
enum class partitioning : std::uint8_t {
    murmur2_random,
    murmur2,
    consistent_random,
    consistent,
    fnv1a_random,
    fnv1a,
    random,
    round_robin,
};

/// What may differ for one topic. Each field is named as in `config`, and unset means as it is there. A
/// `compression_level` or `gzip_level` of -1 is the codec's default.
struct topic_config {
    std::optional<std::chrono::microseconds> linger{};
    std::optional<std::size_t> batch_size_bytes{};
    std::optional<std::chrono::milliseconds> delivery_timeout{};
    std::optional<std::int32_t> retries{};
    std::optional<compression_type> compression{};
    std::optional<int> compression_level{};
    std::optional<int> gzip_level{};
    std::optional<int> lz4_level{};
    std::optional<int> zstd_level{};
    std::optional<partitioning> partitioner{};
    std::optional<bool> partitioner_ignores_keys{};
    std::optional<bool> leader_changes_use_retries{};
};

/// Something that the owner of a valid config should know, such as that a setting has no effect.
struct config_note {
    log_level level = log_level::warning;
    std::string text{};
};

/// How a config's settings were given to `set` and `from_file`, as far as its other fields do not tell.
class config_origin {
public:
    /// Whether a setting came by a name that marks the settings as librdkafka's. Their owner may then expect keys
    /// where librdkafka puts them, which is not where Java does.
    bool has_librdkafka_names() const noexcept { return history_.has_librdkafka_names; }

private:
    friend struct detail::settings::origin_access;

    detail::settings::history history_;
};

}  // namespace kurier

namespace kurier::KURIER_MODE {

/// A producer's settings. The comment on each field gives its name for `set`. It is a plain value: a producer keeps a
/// copy, and any number of threads may read one that none changes.
struct config {
    using milliseconds = std::chrono::milliseconds;

    std::vector<std::string> bootstrap_servers{};  ///< bootstrap.servers, each as "host:port" or "[v6]:port"
    std::string client_id = "kurier";              ///< client.id

    kurier::acks acks = kurier::acks::all;                            ///< acks
    std::optional<bool> idempotence{};                                ///< enable.idempotence; unset: on with acks=all
    std::int32_t retries = std::numeric_limits<std::int32_t>::max();  ///< retries
    std::int32_t max_in_flight = 5;                                   ///< max.in.flight.requests.per.connection
    bool stop_on_data_loss = false;                                   ///< stop.on.data.loss

    std::chrono::microseconds linger = milliseconds{5};       ///< linger.ms
    std::size_t batch_size_bytes = std::size_t{256} << 10;    ///< batch.size
    std::size_t buffer_memory_bytes = std::size_t{32} << 20;  ///< buffer.memory
    std::size_t max_request_bytes = std::size_t{1} << 20;     ///< max.request.size
    std::size_t max_reply_bytes = std::size_t{32} << 20;      ///< receive.message.max.bytes

    std::optional<compression_type> compression{};  ///< compression.type; unset: the policy's
    std::optional<int> compression_level{};         ///< compression.level, for whichever codec is in use
    std::optional<int> gzip_level{};                ///< compression.gzip.level
    std::optional<int> lz4_level{};                 ///< compression.lz4.level, on Java's scale
    std::optional<int> zstd_level{};                ///< compression.zstd.level

    std::optional<partitioning> partitioner{};  ///< partitioner; unset: the policy's
    bool partitioner_ignores_keys = false;      ///< partitioner.ignore.keys
    bool adaptive_partitioning = true;          ///< partitioner.adaptive.partitioning.enable

    milliseconds max_block{60'000};             ///< max.block.ms
    milliseconds delivery_timeout{120'000};     ///< delivery.timeout.ms
    milliseconds request_timeout{30'000};       ///< request.timeout.ms
    milliseconds close_timeout{30'000};         ///< close.timeout.ms, the bound on a producer's destructor
    milliseconds retry_backoff{100};            ///< retry.backoff.ms
    milliseconds retry_backoff_max{1'000};      ///< retry.backoff.max.ms
    milliseconds reconnect_backoff{50};         ///< reconnect.backoff.ms
    milliseconds reconnect_backoff_max{1'000};  ///< reconnect.backoff.max.ms
    milliseconds connect_timeout{10'000};       ///< socket.connection.setup.timeout.ms
    milliseconds connect_timeout_max{30'000};   ///< socket.connection.setup.timeout.max.ms
    milliseconds connection_max_idle{180'000};  ///< connections.max.idle.ms; 0: for ever

    milliseconds metadata_max_age{300'000};     ///< metadata.max.age.ms
    milliseconds metadata_max_idle{300'000};    ///< metadata.max.idle.ms
    bool rebootstrap = true;                    ///< metadata.recovery.strategy
    milliseconds rebootstrap_trigger{300'000};  ///< metadata.recovery.rebootstrap.trigger.ms
    bool auto_create_topics = true;             ///< allow.auto.create.topics

    std::size_t socket_send_buffer_bytes = 0;     ///< send.buffer.bytes; 0: the system's
    std::size_t socket_receive_buffer_bytes = 0;  ///< receive.buffer.bytes; 0: the system's

    std::string transactional_id{};            ///< transactional.id; empty: no transactions
    milliseconds transaction_timeout{60'000};  ///< transaction.timeout.ms

    kurier::security_protocol security_protocol = kurier::security_protocol::plaintext;  ///< security.protocol
    tls_config tls{};
    sasl_config sasl{};

    logger log{};  ///< log_level and debug

    /// Hears of each failed record that had no callback, and of `errc::records_lost`. It runs on the I/O executor.
    /// Unset, these are logged.
    std::function<void(error_code, const delivery&)> on_error{};

    /// ack.timeout.ms: how long a broker may wait for its replicas; unset: `request_timeout`.
    std::optional<milliseconds> ack_timeout{};
    /// leader.changes.use.retries: whether an answer that only says "ask another leader" uses up one of `retries`,
    /// as it does in Java and does not in librdkafka.
    bool leader_changes_use_retries = true;

    config_origin origin{};  ///< Kept up by `set` and `from_file`.

    std::map<std::string, topic_config, std::less<>> topics{};  ///< By name, at most 1,000; see `set_for_topic`.

    /// topic.metadata.propagation.max.ms: how long brokers may say that a topic does not exist before its records
    /// fail. Unset, they wait for delivery.timeout.ms.
    std::optional<milliseconds> topic_propagation{};

    /// Hears `false`, with the cause, when no broker is reachable, and `true` when one is again. It runs on the I/O
    /// executor.
    std::function<void(bool reachable, std::string_view cause)> on_reachability{};

    /// Gives the "host:port" to connect to in place of a broker's own, or nothing to leave that. For tunnels and port
    /// forwards: TLS still checks the broker's own name. It runs on the I/O executor, before each attempt to connect.
    std::function<std::optional<std::string>(const node& broker)> rewrite_address{};

    /// The settings of a schema registry's serializers, such as schema.registry.url, as `set` was given them. Such a
    /// serializer reads and checks them.
    std::vector<std::pair<std::string, std::string>> schema_registry{};

    /// Reads a properties file of at most 1 MiB, Java's or librdkafka's. Throws one `config_error` for all its
    /// faults, each with its line. Names of other programs are ignored with a note, unless they may bear on security.
    static config from_file(const std::string& path);

    /// Reads only the names that begin with `prefix`, such as "kafka.producer.", as if they lacked it. Throws
    /// `config_error` too if there is none.
    static config from_file(const std::string& path, std::string_view prefix);

    /// The defaults, and then `read_environment`.
    static config from_environment(std::string_view prefix);

    /// Sets what the environment variables with a prefix say: under "KAFKA_", KAFKA_LINGER_MS is linger.ms. There may
    /// be none, and an empty one counts as unset. They cannot give a topic's own settings. Throws one `config_error`
    /// for all faults, each with its variable, and then changes nothing. No thread may change the environment
    /// meanwhile.
    void read_environment(std::string_view prefix);

    /// Sets a field by its name in Java or librdkafka. Throws `config_error`, and changes nothing, if the name is
    /// unknown or the value is out of range or cannot be honoured. No message holds a secret.
    void set(std::string_view name, std::string_view value);

    /// Does what `set` does, for one topic; so does `set` with the name "topic[audit].linger.ms". An empty value goes
    /// back to the general one. Also throws if the topic's name is not valid, or the setting cannot differ by topic.
    void set_for_topic(std::string_view topic, std::string_view name, std::string_view value);

    /// These settings as they apply to one topic: with its entry of `topics` in place, and no others. Its own level
    /// wins over every general one, and the general `compression_level` does not pass from one codec to another. It
    /// takes as long as copying the config, with all its topics.
    config for_topic(std::string_view topic) const;

    /// Throws `config_error` if a field is out of range or at odds with another. A producer calls this first.
    void validate() const;

    /// What a producer logs about this config when it starts, such as the settings that were ignored.
    std::vector<config_note> notes() const;

    /// Whether records carry sequence numbers: as `idempotence` says, or else if `acks` is `all`, which Kafka needs.
    bool idempotent() const noexcept { return idempotence.value_or(acks == kurier::acks::all); }
};

/// Every setting as a line `name=value`, with passwords and private keys hidden.
std::string to_string(const config& settings);

template <class Traits>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const config& settings) {
    return out << to_string(settings);
}

}  // namespace kurier::KURIER_MODE
