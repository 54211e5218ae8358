"""A real Apache Kafka on loopback, set up as deploy/compose.yaml sets it up."""

import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from signal import SIGCONT, SIGSTOP
from socket import create_connection

import platformdirs
import trustme
import yaml
from cryptography.hazmat.primitives import serialization as keys
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from earful.storage.embedded.locks import locked
from tests.support.machine import ROOT, free_port, program, wait_for

COMPOSE = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())
VERSION = COMPOSE["services"]["kafka"]["image"].partition(":")[2]
USER, PASSWORD = "reader", "open-sesame"
POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>earful</groupId><artifactId>test-broker</artifactId><version>1</version>
<dependencies><dependency><groupId>org.apache.kafka</groupId>
<artifactId>kafka_2.13</artifactId><version>{VERSION}</version></dependency></dependencies>
</project>"""


def _jars():
    cache = platformdirs.user_cache_path("earful-tests", ensure_exists=True)
    with locked(cache / "lock"), tempfile.TemporaryDirectory(dir=cache) as work:
        if not (cache / f"kafka-{VERSION}").exists():
            Path(work, "pom.xml").write_text(POM)
            copy = [
                "dependency:copy-dependencies",
                "-DincludeScope=runtime",
                "-DoutputDirectory=jars",
            ]
            subprocess.run([program("mvn"), "-q", "-B", *copy], cwd=work, check=True)
            shutil.move(Path(work, "jars"), cache / f"kafka-{VERSION}")
    return cache / f"kafka-{VERSION}" / "*"


class Broker:
    def __init__(self, folder, controller_port=None, **properties):
        self._folder = folder
        self._java = [program("java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self._java += ["-cp", _jars()]
        self.ports = {name: free_port() for name in ("PLAINTEXT", "SSL", "SASL_SSL")}
        self.ports["CONTROLLER"] = controller_port or free_port()
        self.addresses = {name: f"127.0.0.1:{port}" for name, port in self.ports.items()}
        self.address = self.addresses["PLAINTEXT"]
        self.ca_file, self.cert_file = self._certificates()
        lines = (f"{name}={value}\n" for name, value in (self._properties() | properties).items())
        (folder / "server.properties").write_text("".join(lines))
        users = [
            f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)
        ]
        format = ["kafka.tools.StorageTool", "format", "-t", "ZWFyZnVsLXRlc3RzLTAwMQ", *users]
        subprocess.run(
            [*self._java, *format, "-c", "server.properties"],
            cwd=folder,
            check=True,
            capture_output=True,
        )

    def _certificates(self):
        authority = trustme.CA()
        certificate = authority.issue_cert("127.0.0.1")
        key = keys.load_pem_private_key(certificate.private_key_pem.bytes(), None)
        pkcs8 = key.private_bytes(keys.Encoding.PEM, keys.PrivateFormat.PKCS8, keys.NoEncryption())
        (self._folder / "cert.pem").write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
        authority.cert_pem.write_to_path(self._folder / "ca.pem")
        return str(self._folder / "ca.pem"), str(self._folder / "cert.pem")

    def _properties(self):
        deployed = COMPOSE["services"]["kafka"]["environment"]
        listeners = [f"{name}://{address}" for name, address in self.addresses.items()]
        login = "org.apache.kafka.common.security.{}LoginModule required {};".format
        return {name[6:].lower().replace("_", "."): value for name, value in deployed.items()} | {
            "listeners": ",".join(listeners),
            "advertised.listeners": ",".join(listeners[:-1]),
            "listener.security.protocol.map": deployed["KAFKA_LISTENER_SECURITY_PROTOCOL_MAP"]
            + ",SSL:SSL,SASL_SSL:SASL_SSL",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "log.dirs": self._folder / "data",
            "offsets.topic.num.partitions": 2,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "log.index.size.max.bytes": 100_000,  # so that a copy of the data folder is small
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 2_000_000,
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.cert_file,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.ca_file,
            "listener.name.ssl.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl_ssl.plain.sasl.jaas.config": login(
                "plain.Plain", f'user_{USER}="{PASSWORD}"'
            ),
            "listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": login("scram.Scram", ""),
            "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": login("scram.Scram", ""),
        }

    def launch(self):
        with (self._folder / "server.log").open("a") as log:
            command = [*self._java, "kafka.Kafka", "server.properties"]
            self.process = subprocess.Popen(command, cwd=self._folder, stdout=log, stderr=log)

    def wait_until_ready(self):
        wait_for(self._answering, 180)

    def start(self):
        self.launch()
        self.wait_until_ready()

    def _answering(self):
        """Its ports open well before it serves them."""
        assert self.process.poll() is None, (self._folder / "server.log").read_text()
        with suppress(KafkaError, OSError), create_connection(("127.0.0.1", self.ports["SSL"])):
            KafkaAdminClient(bootstrap_servers=self.address, bootstrap_timeout_ms=5000).close()
            return True
        return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def copy_data(self):
        """Saves what a power cut would leave. Freeze the broker first, or the copy may be torn."""
        shutil.rmtree(self._folder / "copy", ignore_errors=True)
        subprocess.run(["cp", "-a", "data", "copy"], cwd=self._folder, check=True)

    def lose_writes_since_copy(self):
        self.kill()
        shutil.rmtree(self._folder / "data")
        (self._folder / "copy").rename(self._folder / "data")

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


@contextmanager
def frozen(processes):
    for process in processes:
        process.send_signal(SIGSTOP)
    try:
        yield
    finally:
        for process in processes:
            process.send_signal(SIGCONT)


def start_together(brokers):
    """None of a cluster's brokers is ready before most of them run."""
    for broker in brokers:
        broker.launch()
    for broker in brokers:
        broker.wait_until_ready()


@contextmanager
def cluster(folder, size):
    """Brokers with the ids 1 to `size`."""
    ports = dict(enumerate((free_port() for _ in range(size)), 1))
    voters = ",".join(f"{id}@127.0.0.1:{port}" for id, port in ports.items())
    replicated = {
        "controller.quorum.voters": voters,
        "offsets.topic.replication.factor": size,
        "log.flush.interval.messages": 2**62,
        "broker.heartbeat.interval.ms": 1000,
        "broker.session.timeout.ms": 6000,
    }
    brokers = []
    for id, port in ports.items():
        (folder / f"broker{id}").mkdir()
        properties = replicated | {"node.id": id} if size > 1 else {}
        brokers.append(Broker(folder / f"broker{id}", port, **properties))
    try:
        start_together(brokers)
        yield brokers
    finally:
        for broker in brokers:
            broker.kill()
