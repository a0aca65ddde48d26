import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import javax.security.auth.callback.Callback;
import javax.security.auth.callback.UnsupportedCallbackException;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallback;
import org.apache.kafka.common.security.oauthbearer.OAuthBearerValidatorCallbackHandler;

/** Stands in for Google's broker: it unwraps the access token, and has Kafka's own validator check that. */
public class GoogleGate extends OAuthBearerValidatorCallbackHandler {
    @Override
    public void handle(Callback[] callbacks) throws IOException, UnsupportedCallbackException {
        if (!(callbacks[0] instanceof OAuthBearerValidatorCallback outer)) {
            super.handle(callbacks);
            return;
        }
        String[] parts = outer.tokenValue().split("\\.");
        JsonNode header = new ObjectMapper().readTree(decode(parts[0]));
        JsonNode claims = new ObjectMapper().readTree(decode(parts[1]));
        var inner = new OAuthBearerValidatorCallback(decode(parts[2]));
        super.handle(new Callback[] {inner});

        if (inner.token() != null && header.path("alg").asText().equals("GOOG_OAUTH2_TOKEN")
                && claims.path("sub").asText().equals("orders@project.test")
                && claims.path("exp").asLong() > claims.path("iat").asLong()) {
            outer.token(inner.token());
        } else {
            outer.error("invalid_token", null, null);
        }
    }

    private static String decode(String part) {
        return new String(Base64.getUrlDecoder().decode(part), StandardCharsets.UTF_8);
    }
}
