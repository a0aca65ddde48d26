// Apache's Java producer on a workload. Arguments, steps and output are those of workload.hpp and measure.hpp.

import com.sun.management.OperatingSystemMXBean;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.serialization.ByteArraySerializer;

public class Driver {
    final Map<String, String> args = new HashMap<>();
    final AtomicLong acknowledged = new AtomicLong();
    final byte[][] keys = new byte[65536][];
    final byte[][] values;
    final String[] topics;
    final KafkaProducer<byte[], byte[]> producer;
    long[] delays;
    long[] calls;

    public static void main(String[] words) throws Exception {
        var driver = new Driver(words);
        driver.measure();
        driver.producer.close();
    }

    Driver(String[] words) throws Exception {
        for (String word : words) args.put(word.split("=", 2)[0], word.split("=", 2)[1]);
        int size = number("size");
        byte[] corpus = Files.readAllBytes(Path.of(args.get("corpus")));
        values = new byte[(4 << 20) / size][];
        topics = new String[number("topics")];
        Arrays.setAll(values, i -> Arrays.copyOfRange(corpus, i * size, (i + 1) * size));
        Arrays.setAll(topics, i -> args.get("topic") + "-" + i);
        if (number("keyed") != 0) Arrays.setAll(keys, i -> String.format("user-%011d", i * 7919).getBytes());

        var config = new HashMap<String, Object>(Map.of(
                "bootstrap.servers", args.get("bootstrap"), "linger.ms", args.get("linger_ms"),
                "batch.size", args.get("batch"), "compression.type", args.get("codec"),
                "send.buffer.bytes", "-1", "max.request.size", "4194304", "enable.metrics.push", "false"));
        if (!args.get("ca").isEmpty()) {
            config.putAll(Map.of(
                    "security.protocol", "SSL", "ssl.truststore.type", "PEM", "ssl.truststore.location", args.get("ca")));
        }
        producer = new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
    }

    int number(String name) {
        return Integer.parseInt(args.get(name));
    }

    void send(int i, Callback done) {
        String topic = topics[topics.length == 1 ? 0 : i % topics.length];
        producer.send(new ProducerRecord<>(topic, keys[i & 65535], values[i % values.length]), done);
    }

    void throughputPass(long count) throws InterruptedException {
        Callback done = (where, error) -> {
            if (error == null) acknowledged.incrementAndGet();
        };
        var senders = new Thread[number("threads")];
        Arrays.setAll(senders, n -> new Thread(() -> {
            int last = (int) (count * (n + 1) / senders.length);
            for (int i = (int) (count * n / senders.length); i < last; i++) send(i, done);
        }));
        for (Thread sender : senders) sender.start();
        for (Thread sender : senders) sender.join();
    }

    void latencyPass(int count) throws InterruptedException {
        int rate = number("rate");
        var finished = new Semaphore(0);
        delays = new long[count];
        calls = new long[count];
        long start = System.nanoTime();
        for (int i = 0; i < count; i++) {
            if (rate > 0) LockSupport.parkNanos(start + i * 1_000_000_000L / rate - System.nanoTime());
            int index = i;
            long before = System.nanoTime();
            send(i, (where, error) -> {
                delays[index] = System.nanoTime() - before;
                if (error == null) acknowledged.incrementAndGet();
                if (rate == 0) finished.release();
            });
            calls[i] = System.nanoTime() - before;
            if (rate == 0) finished.acquire();
        }
    }

    void pass(int count) throws InterruptedException {
        if (args.get("measure").equals("latency")) {
            latencyPass(count);
        } else {
            throughputPass(count);
        }
        producer.flush();
    }

    static String percentile(String name, long[] all, long perMille) {
        Arrays.sort(all);
        return ",\"" + name + "\":" + all[(int) (all.length * perMille / 1000)];
    }

    void measure() throws Exception {
        var system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
        pass(number("records") / 4);
        acknowledged.set(0);
        long cpuBefore = system.getProcessCpuTime();
        long start = System.nanoTime();
        pass(number("records"));
        double wall = (System.nanoTime() - start) / 1e9;
        double cpu = (system.getProcessCpuTime() - cpuBefore) / 1e9;

        String peak = Files.readString(Path.of("/proc/self/status")).split("VmHWM:\\s*")[1].split(" ")[0];
        String more = delays == null ? "" : percentile("p50_ns", delays, 500) + percentile("p99_ns", delays, 990)
                + percentile("send_p999_ns", calls, 999);
        System.out.printf("{\"acknowledged\":%s,\"wall_s\":%s,\"cpu_s\":%s,\"peak_kib\":%s%s}%n",
                acknowledged, wall, cpu, peak, more);
    }
}
