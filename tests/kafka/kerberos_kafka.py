"""An MIT KDC, and a real broker whose SASL listeners take its tickets. `need_kdc` puts the KDC's programs on $PATH."""

import contextlib
import os
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import kafka
from witnesses import wait_until

REALM = "KURIER.TEST"
SESSION_MS = 2000  # On the listener SASL_PLAINTEXT.


class Kdc:
    """Its files are in `home`. With `shares`, it serves that KDC's principals on a port of its own."""

    def __init__(self, home: Path, shares: "Kdc | None" = None) -> None:
        program = shutil.which("krb5kdc")
        assert program, "krb5kdc is not on $PATH: run the tests through tests/run"
        modules = next(Path(program).parents[1].glob("lib*/**/krb5/plugins/kdb"))
        home.mkdir()
        self.home, self.log = home, home / "kdc.log"
        self.process: subprocess.Popen[bytes] | None = None
        self.log.touch()
        address, data = f"127.0.0.1:{kafka.free_ports(1)[0]}", (shares or self).home
        (home / "krb5.conf").write_text(f"""[libdefaults]
            default_realm = {REALM}
            dns_lookup_kdc = false
            dns_lookup_realm = false
            dns_uri_lookup = false
            dns_canonicalize_hostname = false
            qualify_shortname = ""
            rdns = false
            [realms]
            {REALM} = {{
                kdc = {address}
                kdc_listen = {address}
                kdc_tcp_listen = {address}
                database_name = {data}/principals
                key_stash_file = {data}/stash
            }}
            [dbmodules]
            db_module_dir = {modules}
            [logging]
            kdc = FILE:{self.log}
            admin_server = FILE:{home}/admin.log
            """)
        if not shares:
            self.run("kdb5_util", "create", "-s", "-P", "throwaway")

    def environment(self, **more: str) -> dict[str, str]:
        """With it, a process sees none of this machine's Kerberos files."""
        files = {"KRB5_CONFIG": "krb5.conf", "KRB5_KDC_PROFILE": "no-profile", "KRB5CCNAME": "no-cache",
                 "KRB5_CLIENT_KTNAME": "no-keytab", "KRB5_KTNAME": "no-keytab"}
        return os.environ | {name: str(self.home / file) for name, file in files.items()} | {"LC_ALL": "C"} | more

    def run(self, *command: str) -> None:
        done = subprocess.run(command, env=self.environment(), capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stderr

    def admin(self, *words: str) -> None:
        self.run("kadmin.local", "-p", "admin", *words)

    def add(self, principal: str, life_s: int = 3600, keytab: str = "") -> str:
        """Returns the keytab that has its key."""
        self.admin("addprinc", "-randkey", "+requires_preauth", "-maxlife", f"{life_s}s", principal)
        return self.new_key(principal, keytab or str(self.home / f"{principal.replace('/', '-')}.keytab"))

    def new_key(self, principal: str, keytab: str) -> str:
        self.admin("ktadd", "-k", keytab, principal)
        return keytab

    def kinit(self, principal: str, keytab: str, life_s: int = 3600) -> str:
        """Returns the principal's ticket cache."""
        cache = str(self.home / f"{principal}.cache")
        self.run("kinit", "-k", "-t", keytab, "-c", cache, "-l", f"{life_s}s", principal)
        return cache

    def issued(self, client: str, service: str = f"krbtgt/{REALM}") -> int:
        ending = f" {client}@{REALM} for {service}@{REALM}"
        return sum("ISSUE" in line and line.endswith(ending) for line in self.log.read_text().splitlines())

    def start(self, ahead_s: int = 0) -> None:
        starts = self.log.read_text().count("commencing operation")
        self.process = subprocess.Popen(["krb5kdc", "-n", "-T", str(ahead_s)], env=self.environment(),
                                        stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: self.log.read_text().count("commencing operation") > starts, "the KDC listens", 60)

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """It takes requests, and answers none."""
        assert self.process
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class KerberosKafka(kafka.Cluster):
    """Needs `secure`. Its principal is kafka/localhost."""

    kdc: Kdc | None = None

    def by_name(self, listener: str) -> str:
        return self.bootstrap(listener).replace("127.0.0.1", "localhost")

    def authentications(self) -> tuple[int, int]:
        """How many the listener SASL_PLAINTEXT has logged on new connections, and how many on live ones."""
        lines = [line for line in (self.home / "1.log").read_text().splitlines() if "-SASL_PLAINTEXT-" in line]
        return (sum("Successfully authenticated with" in line for line in lines),
                sum("Successfully re-authenticated with" in line for line in lines))

    def down(self) -> None:
        super().down()
        if self.kdc:
            self.kdc.stop()

    def _configure(self, node: int, extra: dict[str, object], secure: bool) -> None:
        self.kdc = Kdc(self.home / "kdc")
        login = ("com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true isInitiator=false "
                 f'keyTab="{self.kdc.add("kafka/localhost")}" principal="kafka/localhost@{REALM}";')
        self.kdc.start()
        self.java += [f"-Djava.security.krb5.conf={self.kdc.home}/krb5.conf",
                      "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.common.network.Selector=debug"]
        named = ("SASL_PLAINTEXT", "SASL_SSL")
        super()._configure(node, extra | {
            "advertised.listeners": ",".join([f"{name}://{self.bootstrap(name)}" for name in ("PLAINTEXT", "SSL")]
                                             + [f"{name}://{self.by_name(name)}" for name in named]),
            "sasl.enabled.mechanisms": "GSSAPI",
            "sasl.kerberos.service.name": "kafka",
            "listener.name.sasl_plaintext.connections.max.reauth.ms": SESSION_MS,
            "num.network.threads": 1,
        } | {f"listener.name.{name.lower()}.gssapi.sasl.jaas.config": login for name in named}, secure)
