"""One real broker that takes the tokens of a real Keycloak: as they are under TLS, and in Google's wrapping without."""

import base64
import subprocess
from pathlib import Path

import kafka
from keycloak import Keycloak

OAUTH = "org.apache.kafka.common.security.oauthbearer."
SECRET, STORE_PASSWORD = "producer-secret", "store-secret"
PARTNER = "https://partner.test"  # Who signs the JWT grant.
BRIEF_S = 6
LASTING_S = 25


def client(name, life=BRIEF_S, **more):
    audience = {"name": "audience", "protocol": "openid-connect", "protocolMapper": "oidc-audience-mapper",
                "config": {"included.custom.audience": "kafka", "access.token.claim": "true"}}
    attributes = {"access.token.lifespan": life} | more.pop("attributes", {})
    return {"clientId": name, "secret": SECRET, "serviceAccountsEnabled": True, "protocolMappers": [audience],
            "attributes": attributes} | more


class OidcKafka(kafka.Cluster):
    keycloak: Keycloak | None = None

    def run(self, line, given=b""):
        return subprocess.run(line.split(), cwd=self.home, check=True, capture_output=True, input=given).stdout

    def signer(self, name, key):
        """A client that proves itself with the key in NAME.key."""
        certificate = self.run(f"openssl req -x509 -newkey {key} -nodes -subj /CN={name} -keyout {name}.key "
                               "-outform DER")
        return client(name, clientAuthenticatorType="client-jwt",
                      attributes={"jwt.credential.certificate": base64.b64encode(certificate).decode()})

    def realm(self):
        signers = [self.signer(name, "rsa:2048") for name in ("rs256", "file", "azure")]
        signers.append(self.signer("es256", "ec -pkeyopt ec_paramgen_curve:P-256"))
        partner = {"issuer": PARTNER, "jwtAuthorizationGrantEnabled": "true", "useJwksUrl": "false",
                   "publicKeySignatureVerifier": self.run("openssl pkey -in rs256.key -pubout").decode()}
        grantee = client("grantee", attributes={"oauth2.jwt.authorization.grant.enabled": "true",
                                                "oauth2.jwt.authorization.grant.idp": "partner"})
        return {
            "clients": [client("brief"), client("lasting", LASTING_S), client("plain", 600), grantee, *signers],
            "identityProviders": [{"alias": "partner", "providerId": "jwt-authorization-grant", "config": partner}],
            "users": [{"username": "orders", "enabled": True, "email": "orders@partner.test", "firstName": "orders",
                       "lastName": "service", "federatedIdentities": [
                           {"identityProvider": "partner", "userId": "orders", "userName": "orders"}]}],
        }

    def _configure(self, node, extra, secure):
        self.keycloak = keycloak = Keycloak(self.home)
        self.run(f"keytool -importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS "
                 f"-storepass {STORE_PASSWORD}")
        self.add_plug_in(Path(__file__).parent / "google/GoogleGate.java")
        keycloak.create_realm(self.realm())
        self.java.append(f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keycloak.keys_url}")
        validators = {"sasl_ssl": f"{OAUTH}OAuthBearerValidatorCallbackHandler", "sasl_plaintext": "GoogleGate"}
        checks = {f"listener.name.{listener}.{name}": value for listener in validators for name, value in {
            "oauthbearer.sasl.jaas.config": f"{OAUTH}OAuthBearerLoginModule required;",
            "oauthbearer.sasl.server.callback.handler.class": validators[listener],
            "sasl.oauthbearer.jwks.endpoint.url": keycloak.keys_url,
            "sasl.oauthbearer.expected.issuer": keycloak.issuer,
            "sasl.oauthbearer.expected.audience": "kafka",
        }.items()}
        super()._configure(node, extra | checks, secure)

    def down(self):
        super().down()
        if self.keycloak:
            self.keycloak.close()
