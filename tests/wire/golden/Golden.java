// Prints what Kafka's own classes write: each message of messages.json at every version that it fits, and one
// record batch in each codec. A line is a name, a version, and the bytes in hexadecimal.

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.nio.ByteBuffer;
import java.util.*;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.message.*;
import org.apache.kafka.common.protocol.*;
import org.apache.kafka.common.protocol.types.*;
import org.apache.kafka.common.record.internal.*;
import org.apache.kafka.common.requests.RequestUtils;
import org.apache.kafka.common.utils.Utils;

public class Golden {
    static final int CORRELATION_ID = 0x01020304;

    public static void main(String[] args) throws Exception {
        for (var sample : new ObjectMapper().readTree(new File(args[0])).properties()) {
            printMessage(sample.getKey(), sample.getValue());
        }
        for (String codec : List.of("none", "gzip", "snappy", "lz4", "zstd")) printBatch(codec);
    }

    static void print(String name, int version, ByteBuffer bytes) {
        System.out.println(name + " " + version + " " + HexFormat.of().formatHex(Utils.toArray(bytes)));
    }

    static void printMessage(String name, JsonNode sample) {
        String[] words = name.split("\\.");
        var api = Arrays.stream(ApiMessageType.values()).filter(each -> each.name.equals(words[0])).findAny().get();
        boolean request = words[1].equals("request");
        for (short version = api.lowestSupportedVersion(); version <= api.highestSupportedVersion(false); version++) {
            ByteBuffer bytes;
            try {
                Struct struct = fill((request ? api.requestSchemas() : api.responseSchemas())[version], sample);
                bytes = ByteBuffer.allocate(struct.sizeOf());
                struct.writeTo(bytes);
            } catch (SchemaException unfit) {
                System.out.println("# " + name + " " + version + ": " + unfit.getMessage());
                continue;
            }

            // The generated class, which is what a broker runs, reads those bytes and writes the ones printed.
            ApiMessage body = request ? api.newRequest() : api.newResponse();
            body.read(new ByteBufferAccessor(bytes.flip()), version);
            Message header = request
                    ? new RequestHeaderData().setRequestApiKey(api.apiKey()).setRequestApiVersion(version)
                            .setCorrelationId(CORRELATION_ID).setClientId("client")
                    : new ResponseHeaderData().setCorrelationId(CORRELATION_ID);
            short headerVersion = request ? api.requestHeaderVersion(version) : api.responseHeaderVersion(version);
            print(name, version, RequestUtils.serialize(header, headerVersion, body, version));
        }
    }

    static Struct fill(Schema schema, JsonNode sample) {
        Struct struct = new Struct(schema);
        for (BoundField field : schema.fields()) {
            if (field.def.type instanceof TaggedFields tags) {
                var present = new TreeMap<Integer, Object>();
                tags.fields().forEach((tag, each) -> {
                    if (sample.has(each.name)) present.put(tag, value(each.type, sample.get(each.name)));
                });
                struct.set(field, present);
            } else if (sample.has(field.def.name)) {
                struct.set(field, value(field.def.type, sample.get(field.def.name)));
            } else {
                throw new SchemaException("the sample has no " + field.def.name);
            }
        }
        return struct;
    }

    static Object value(Type type, JsonNode json) {
        if (json.isNull()) return null;
        if (type instanceof Schema schema) return fill(schema, json);
        if (type.isArray()) return json.valueStream().map(item -> value(type.arrayElementType().get(), item)).toArray();
        if (type == Type.BOOLEAN) return json.asBoolean();
        if (type == Type.INT8) return (byte) json.asInt();
        if (type == Type.INT16) return (short) json.asInt();
        if (type == Type.INT32) return json.asInt();
        if (type == Type.INT64) return json.asLong();
        ByteBuffer bytes = ByteBuffer.wrap(json.asText().getBytes(UTF_8));
        if (type == Type.UUID) return new Uuid(bytes.getLong(), bytes.getLong());
        if (type.toString().endsWith("RECORDS")) return MemoryRecords.readableRecords(bytes);
        return type.toString().endsWith("BYTES") ? bytes : json.asText();
    }

    // The same records as in batches.cpp. Those that are compressed span several blocks of each codec.
    static void printBatch(String codec) {
        long start = 1_700_000_000_000L;
        Header[] headers = {
            new RecordHeader("trace", "abc".getBytes(UTF_8)), new RecordHeader("", new byte[0]),
            new RecordHeader("gr\u00f6\u00dfe", null),
        };
        byte[] large = "kurier".repeat(codec.equals("none") ? 30 : 12_000).getBytes(UTF_8);
        var batch = MemoryRecords.withTransactionalRecords(Compression.of(codec).build(), 6_000_000_000L, (short) 11, 42,
                new SimpleRecord(start, "key".getBytes(UTF_8), "value".getBytes(UTF_8), headers),
                new SimpleRecord(start + 5_000_000_000L, (byte[]) null, new byte[0]),
                new SimpleRecord(start - 1000, new byte[0], (byte[]) null),
                new SimpleRecord(start + 1, "large".getBytes(UTF_8), large));
        print("batch." + codec, 2, batch.buffer());
    }
}
