import java.io.*;
import java.nio.*;
import java.nio.file.*;
import java.util.*;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Holds a topic against the ledger of what kurier reported. flood.hpp describes the records and the ledger. */
class Audit {
    enum Fate { UNREPORTED, NOT_WRITTEN, POSSIBLY_WRITTEN, WRITTEN, REFUSED, COMMITTED, ABORTED, UNDECIDED }

    private static final Fate[] FATES = Fate.values();
    private static final int THREADS = 4;
    private static final int ENTRY_BYTES = 16;

    private final int roundSize;
    private final byte[] fates;
    private final byte[] partitions;
    private final int[] offsets;
    private final Map<Integer, Fate> transactions = new HashMap<>();
    private final Map<String, Long> counts = new TreeMap<>();
    private final Map<String, List<Integer>> violations = new TreeMap<>();

    Audit(Path ledger, int sent, int roundSize) throws IOException {
        this.roundSize = roundSize;
        fates = new byte[sent];
        partitions = new byte[sent];
        offsets = new int[sent];
        var callbacks = new Order("reported out of order");
        try (var file = new BufferedInputStream(Files.newInputStream(ledger), 1 << 20)) {
            var entry = ByteBuffer.allocate(ENTRY_BYTES).order(ByteOrder.nativeOrder());
            while (file.readNBytes(entry.array(), 0, ENTRY_BYTES) == ENTRY_BYTES) {
                enter(entry.getInt(0), FATES[entry.getShort(4)], entry.getShort(6), entry.getLong(8), callbacks);
            }
        }
    }

    /** `topic` shows each record that an isolation level lets through to a visitor. */
    Map<String, Object> check(BiConsumer<String, Consumer<ConsumerRecord<byte[], byte[]>>> topic) {
        var stored = new BitSet();
        var order = new Order("stored out of order");
        topic.accept("read_uncommitted", record -> checkStored(record, stored, order));
        checkReports(stored);
        if (!transactions.isEmpty()) {
            var visible = new int[fates.length / roundSize];
            topic.accept("read_committed", record -> ++visible[numberOf(record) / roundSize]);
            checkTransactions(visible);
        }
        return Map.of("counts", counts, "violations", violations);
    }

    private void enter(int number, Fate fate, int partition, long offset, Order callbacks) {
        if (fate.compareTo(Fate.COMMITTED) >= 0) {
            transactions.put(number, fate);
            return;
        }
        expect(fate(number) == Fate.UNREPORTED, "reported twice", number);
        if (partition >= 0) callbacks.next(partition, number);
        fates[number] = (byte) fate.ordinal();
        partitions[number] = (byte) partition;
        offsets[number] = Math.toIntExact(offset);
    }

    private void checkStored(ConsumerRecord<byte[], byte[]> record, BitSet stored, Order order) {
        int number = numberOf(record);
        byte[] key = number % 3 != 0 ? Integer.toString(number % 100).getBytes() : null;
        if (!expect(number < fates.length && Arrays.equals(key, record.key()), "never sent", number)) return;
        if (!expect(!stored.get(number), "stored twice", number)) return;
        stored.set(number);
        order.next(record.partition(), number);
        if (fate(number) == Fate.WRITTEN) {
            boolean there = partitions[number] == record.partition() && offsets[number] == record.offset();
            expect(there, "not at its reported offset", number);
        }
    }

    private void checkReports(BitSet stored) {
        var tally = new long[FATES.length];
        for (int number = 0; number < fates.length; ++number) {
            ++tally[fates[number]];
            switch (fate(number)) {
                case WRITTEN -> expect(stored.get(number), "lost", number);
                case NOT_WRITTEN, REFUSED -> expect(!stored.get(number), "stored though reported absent", number);
                default -> expect(fate(number) == Fate.POSSIBLY_WRITTEN, "never reported", number);
            }
        }
        for (Fate fate : EnumSet.range(Fate.NOT_WRITTEN, Fate.REFUSED)) count(fate, tally[fate.ordinal()]);
        counts.put("stored", (long) stored.cardinality());
    }

    private void checkTransactions(int[] visible) {
        for (int round = 0; round < visible.length; ++round) {
            Fate fate = transactions.get(round);
            if (!expect(fate != null, "transaction never reported", round)) continue;
            count(fate, 1);
            if (!expect(visible[round] == 0 || visible[round] == roundSize, "transaction torn", round)) continue;
            expect(fate != Fate.COMMITTED || visible[round] > 0, "committed transaction invisible", round);
            expect(fate != Fate.ABORTED || visible[round] == 0, "aborted transaction visible", round);
        }
    }

    private Fate fate(int number) {
        return FATES[fates[number]];
    }

    private static int numberOf(ConsumerRecord<byte[], byte[]> record) {
        return Integer.parseInt(new String(record.value()));
    }

    private void count(Fate fate, long more) {
        counts.merge(fate.name().toLowerCase(Locale.ROOT), more, Long::sum);
    }

    /** Keeps the first few records, or rounds, that break each rule. */
    private boolean expect(boolean holds, String otherwise, int number) {
        if (holds) return true;
        var examples = violations.computeIfAbsent(otherwise, rule -> new ArrayList<>());
        if (examples.size() < 10) examples.add(number);
        return false;
    }

    /** Within a partition, rounds follow each other, and so do one thread's records. */
    private class Order {
        private final String rule;
        private final int[] lastRound = new int[Byte.MAX_VALUE];
        private final int[][] lastNumber = new int[Byte.MAX_VALUE][THREADS];

        Order(String rule) {
            this.rule = rule;
        }

        void next(int partition, int number) {
            int round = number / roundSize;
            expect(round >= lastRound[partition] && number >= lastNumber[partition][number % THREADS], rule, number);
            lastRound[partition] = round;
            lastNumber[partition][number % THREADS] = number;
        }
    }
}
