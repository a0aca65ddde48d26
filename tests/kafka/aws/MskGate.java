// Makes a real Kafka broker take IAM sign-ins. Signatures are recomputed by the signer that aws-msk-iam-auth uses.
//
// The folder that the property "msk.keys" names stands in for IAM. It has a file for each access key id, with JSON:
// secret, token, principal and ends_ms. Each line of ID.refusals is said once, in place of a verdict. Verdicts go to
// ID.log.

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.Provider;
import java.security.Security;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.CallbackHandler;
import javax.security.auth.callback.UnsupportedCallbackException;
import javax.security.auth.login.AppConfigurationEntry;
import javax.security.sasl.SaslException;
import javax.security.sasl.SaslServer;
import javax.security.sasl.SaslServerFactory;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.security.auth.AuthenticateCallbackHandler;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerToken;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.signer.Aws4Signer;
import software.amazon.awssdk.auth.signer.params.Aws4PresignerParams;
import software.amazon.awssdk.http.SdkHttpFullRequest;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.utils.http.SdkHttpUtils;
import software.amazon.msk.auth.iam.IAMOAuthBearerToken;

public final class MskGate {
    static final String REGION = "eu-west-1";
    static final String DENIED = "Access denied";
    static final Path KEYS = Path.of(System.getProperty("msk.keys"));
    static final ObjectMapper JSON = new ObjectMapper();
    static final DateTimeFormatter DATE = DateTimeFormatter.ofPattern("yyyyMMdd'T'HHmmss'Z'").withZone(ZoneOffset.UTC);

    /** The query that AWS's signer makes for the time and the life in `sent`, with its names in lower case. */
    @SuppressWarnings("deprecation")
    static Map<String, String> presign(String host, String id, JsonNode key, Map<String, String> sent) {
        String secret = key.get("secret").asText();
        String token = key.get("token").asText();
        Instant signedAt = Instant.from(DATE.parse(sent.get("x-amz-date")));
        var request = SdkHttpFullRequest.builder().method(SdkHttpMethod.GET).protocol("https").host(host)
            .appendRawQueryParameter("Action", "kafka-cluster:Connect").build();
        var how = Aws4PresignerParams.builder()
            .awsCredentials(token.isEmpty() ? AwsBasicCredentials.create(id, secret)
                                            : AwsSessionCredentials.create(id, secret, token))
            .signingClockOverride(Clock.fixed(signedAt, ZoneOffset.UTC))
            .expirationTime(signedAt.plusSeconds(Long.parseLong(sent.get("x-amz-expires"))))
            .signingRegion(Region.of(REGION)).signingName("kafka-cluster").build();
        return flat(Aws4Signer.create().presign(request, how).rawQueryParameters());
    }

    static Map<String, String> flat(Map<String, List<String>> query) {
        Map<String, String> fields = new HashMap<>();
        query.forEach((name, values) -> fields.put(name.toLowerCase(Locale.ROOT), String.join(";", values)));
        return fields;
    }

    /** Empty if the sign-in is good. */
    static String fault(String host, String id, JsonNode key, Map<String, String> sent) throws IOException {
        if (!presign(host, id, key, sent).equals(sent)) return DENIED;
        if (Instant.from(DATE.parse(sent.get("x-amz-date"))).plusSeconds(60).isBefore(Instant.now())) {
            return "Signature expired";
        }
        if (key.get("ends_ms").asLong() <= System.currentTimeMillis()) return "Session too short";
        Path refusals = KEYS.resolve(id + ".refusals");
        List<String> lines = Files.exists(refusals) ? Files.readAllLines(refusals) : List.of();
        if (lines.isEmpty()) return "";
        Files.write(refusals, lines.subList(1, lines.size()));
        return lines.get(0);
    }

    /** Returns the key, or throws in the form that MSK's refusals have. */
    static synchronized JsonNode admit(String host, Map<String, String> sent) throws IOException {
        String id = sent.get("x-amz-credential").split("/")[0];
        JsonNode key = Files.exists(KEYS.resolve(id)) ? JSON.readTree(KEYS.resolve(id).toFile()) : null;
        String fault = sent.remove("user-agent") == null ? "Invalid authentication payload"
                     : key == null ? DENIED : fault(host, id, key, sent);
        Files.writeString(KEYS.resolve(id + ".log"),
                          System.currentTimeMillis() + " " + (fault.isEmpty() ? "accepted" : fault) + "\n",
                          StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        if (!fault.isEmpty()) throw new SaslAuthenticationException("[" + UUID.randomUUID() + "]: " + fault);
        return key;
    }

    /** Naming this in a listener's JAAS settings installs the mechanism AWS_MSK_IAM. */
    public static final class Login extends PlainLoginModule {
        static {
            Security.addProvider(new Provider("MskGate", "1", "") {
                { put("SaslServerFactory.AWS_MSK_IAM", Factory.class.getName()); }
            });
        }
    }

    public static final class Factory implements SaslServerFactory {
        public SaslServer createSaslServer(String mechanism, String protocol, String host, Map<String, ?> settings,
                                           CallbackHandler handler) {
            return new Server();
        }

        public String[] getMechanismNames(Map<String, ?> settings) { return new String[] {"AWS_MSK_IAM"}; }
    }

    static final class Server implements SaslServer {
        JsonNode key;

        public byte[] evaluateResponse(byte[] message) throws SaslException {
            try {
                Map<String, String> sent = new HashMap<>();
                JSON.readTree(message).properties().forEach(one -> sent.put(one.getKey(), one.getValue().textValue()));
                String host = sent.remove("host");
                if (!"2020_10_22".equals(sent.remove("version")) || !Set.of("127.0.0.1", "localhost").contains(host)) {
                    throw new SaslAuthenticationException("Invalid authentication payload");
                }
                key = admit(host, sent);
                return JSON.writeValueAsBytes(Map.of("version", "2020_10_22", "request-id", UUID.randomUUID()));
            } catch (IOException error) {
                throw new SaslException("no verdict", error);
            }
        }

        public Object getNegotiatedProperty(String name) {
            return name.equals("CREDENTIAL.LIFETIME.MS") ? key.get("ends_ms").asLong() : null;
        }

        public String getMechanismName() { return "AWS_MSK_IAM"; }
        public boolean isComplete() { return key != null; }
        public String getAuthorizationID() { return key.get("principal").asText(); }
        public byte[] unwrap(byte[] bytes, int start, int size) { throw new IllegalStateException(); }
        public byte[] wrap(byte[] bytes, int start, int size) { throw new IllegalStateException(); }
        public void dispose() {}
    }

    record Token(String value, Set<String> scope, long lifetimeMs, String principalName, Long startTimeMs)
        implements OAuthBearerToken {}

    /** For OAUTHBEARER. Wrong keys get RFC 7628's challenge and other faults a plain error, so that both are tried. */
    public static final class Validator implements AuthenticateCallbackHandler {
        public void handle(Callback[] callbacks) throws IOException, UnsupportedCallbackException {
            if (!(callbacks[0] instanceof OAuthBearerValidatorCallback asked)) {
                throw new UnsupportedCallbackException(callbacks[0]);
            }
            try {
                var token = new IAMOAuthBearerToken(asked.tokenValue());
                var url = new URI(new String(Base64.getUrlDecoder().decode(token.value()), StandardCharsets.UTF_8));
                String host = "kafka." + REGION + ".amazonaws.com";
                if (!host.equals(url.getHost())) throw new SaslAuthenticationException("Hostname verification failed");
                JsonNode key = admit(host, flat(SdkHttpUtils.uriParams(url)));
                asked.token(new Token(token.value(), Set.of(), token.lifetimeMs(), key.get("principal").asText(),
                                      token.startTimeMs()));
            } catch (URISyntaxException error) {
                throw new IOException(error);
            } catch (SaslAuthenticationException refusal) {
                if (!refusal.getMessage().endsWith(DENIED)) throw refusal;
                asked.error(refusal.getMessage(), null, null);
            }
        }

        public void configure(Map<String, ?> settings, String mechanism, List<AppConfigurationEntry> entries) {}
        public void close() {}
    }
}
