import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.file.Path;
import java.time.Duration;
import java.util.*;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.admin.FeatureUpdate.UpgradeType;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.*;

/** Apache's own clients, in one long-lived JVM. A line of input is a JSON array: a command and its arguments. */
public class Witness {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final String servers;
    private final Admin admin;
    private final Map<String, KafkaConsumer<byte[], byte[]>> members = new HashMap<>();

    Witness(String servers) {
        this.servers = servers;
        admin = Admin.create(Map.of("bootstrap.servers", servers, "default.api.timeout.ms", 120_000));
    }

    public static void main(String[] args) throws Exception {
        var witness = new Witness(args[0]);
        var input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            try {
                System.out.println(JSON.writeValueAsString(Map.of("result", witness.obey(JSON.readTree(line)))));
            } catch (Exception failure) {
                System.out.println(JSON.writeValueAsString(Map.of("error", failure.toString())));
            }
        }
    }

    private Object obey(JsonNode words) throws Exception {
        String name = words.path(1).asText();
        return switch (words.get(0).asText()) {
            case "create" -> create(name, words.get(2).asInt(), words.get(3).asInt(), words.get(4));
            case "grow" -> done(admin.createPartitions(Map.of(name, NewPartitions.increaseTo(words.get(2).asInt()))).all());
            case "delete" -> done(admin.deleteTopics(List.of(name)).all());
            case "describe" -> describe(name, words.get(2).asText());
            case "exists" -> admin.listTopics().names().get().contains(name);
            case "elect" -> admin.electLeaders(ElectionType.PREFERRED, null).partitions().get().size();
            case "reserve" -> reserve(ResourceType.valueOf(name), words.get(2).asText(), words.get(3).asText());
            case "read" -> read(name, words.get(2).asText());
            case "place" -> place(name, JSON.convertValue(words.get(2), byte[][].class));
            case "join" -> join(name, words.get(2).asText());
            case "committed" -> committed(name, words.get(2).asText());
            case "coordinator" -> admin.describeTransactions(List.of(name)).description(name).get().coordinatorId();
            case "feature" -> feature(name);
            case "set_feature" -> setFeature(name, (short) words.get(2).asInt());
            case "audit" -> new Audit(Path.of(words.get(2).asText()), words.get(3).asInt(), words.get(4).asInt())
                    .check((isolation, visitor) -> scan(name, isolation, visitor));
            default -> throw new IllegalArgumentException("no such command");
        };
    }

    private static boolean done(Future<?> change) throws Exception {
        change.get();
        return true;
    }

    private boolean create(String topic, int partitions, int copies, JsonNode settings) throws Exception {
        Map<String, String> configs = JSON.convertValue(settings, new TypeReference<>() {});
        admin.createTopics(List.of(new NewTopic(topic, partitions, (short) copies).configs(configs))).all().get();
        return true;
    }

    /** A topic's count of partitions, its replication factor, and one of its settings. */
    private List<Object> describe(String topic, String setting) throws Exception {
        var partitions = admin.describeTopics(List.of(topic)).allTopicNames().get().get(topic).partitions();
        var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
        Config settings = admin.describeConfigs(List.of(resource)).all().get().get(resource);
        return List.of(partitions.size(), partitions.get(0).replicas().size(), settings.get(setting).value());
    }

    /** Allows one principal everything, which denies the resource to all others. */
    private boolean reserve(ResourceType type, String name, String principal) throws Exception {
        var rule = new AccessControlEntry(principal, "*", AclOperation.ALL, AclPermissionType.ALLOW);
        admin.createAcls(List.of(new AclBinding(new ResourcePattern(type, name, PatternType.LITERAL), rule))).all().get();
        return true;
    }

    private KafkaConsumer<byte[], byte[]> consumer(Map<String, Object> more) {
        var settings = new HashMap<>(more);
        settings.putAll(Map.of("bootstrap.servers", servers, "enable.auto.commit", false, "fetch.max.wait.ms", 10,
                "max.poll.records", 10_000, "auto.offset.reset", "earliest", "retry.backoff.ms", 20));
        return new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    }

    /** Reads to the end of the log, and so waits for the transactions in it to be decided. */
    private void scan(String topic, String isolation, Consumer<ConsumerRecord<byte[], byte[]>> visitor) {
        try (var all = consumer(Map.of()); var reader = consumer(Map.of("isolation.level", isolation))) {
            var ends = all.endOffsets(
                    all.partitionsFor(topic).stream().map(each -> new TopicPartition(topic, each.partition())).toList());
            reader.assign(ends.keySet());
            long deadline = System.nanoTime() + PATIENCE.toNanos();
            while (ends.entrySet().stream().anyMatch(end -> reader.position(end.getKey()) < end.getValue())) {
                var records = reader.poll(Duration.ofMillis(20));
                records.forEach(visitor);
                if (!records.isEmpty()) deadline = System.nanoTime() + PATIENCE.toNanos();
                if (System.nanoTime() > deadline) throw new IllegalStateException("cannot read to the end of " + topic);
            }
        }
    }

    private List<Object> read(String topic, String isolation) {
        var found = new ArrayList<>();
        scan(topic, isolation, record -> found.add(Arrays.asList(
                record.partition(), record.offset(), record.timestamp(), record.key(), record.value(),
                Arrays.stream(record.headers().toArray()).map(each -> Arrays.asList(each.key(), each.value())).toList())));
        return found;
    }

    /** Sends a record for each key, and tells where it went. */
    private List<Integer> place(String topic, byte[][] keys) throws Exception {
        var bytes = new ByteArraySerializer();
        try (var producer = new KafkaProducer<>(Map.of("bootstrap.servers", servers), bytes, bytes)) {
            var sent = new ArrayList<Future<RecordMetadata>>();
            for (byte[] key : keys) sent.add(producer.send(new ProducerRecord<>(topic, key, new byte[0])));
            var partitions = new ArrayList<Integer>();
            for (var each : sent) partitions.add(each.get().partition());
            return partitions;
        }
    }

    /** Makes this the group's only member, and tells its generation and id. */
    private KafkaConsumer<byte[], byte[]> member(String group) {
        return members.computeIfAbsent(group, id -> consumer(Map.of("group.id", id)));
    }

    private List<Object> join(String group, String topic) {
        var member = member(group);
        member.subscribe(List.of(topic));
        while (member.assignment().isEmpty()) member.poll(Duration.ofMillis(20));
        return List.of(member.groupMetadata().generationId(), member.groupMetadata().memberId());
    }

    /** The offset and its metadata for partition 0, or nothing. From Kafka 2.5 it waits for pending transactions. */
    private List<Object> committed(String group, String topic) {
        var partition = new TopicPartition(topic, 0);
        OffsetAndMetadata found = member(group).committed(Set.of(partition), PATIENCE).get(partition);
        return found == null ? List.of() : List.of(found.offset(), found.metadata());
    }

    private boolean setFeature(String name, short level) throws Exception {
        var direction = level < feature(name) ? UpgradeType.SAFE_DOWNGRADE : UpgradeType.UPGRADE;
        admin.updateFeatures(Map.of(name, new FeatureUpdate(level, direction)), new UpdateFeaturesOptions()).all().get();
        return true;
    }

    private short feature(String name) throws Exception {
        return admin.describeFeatures().featureMetadata().get().finalizedFeatures().get(name).maxVersionLevel();
    }
}
