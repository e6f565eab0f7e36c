"""A real Kafka broker for tests, from the jars that .ci/install-kafka fetches.

    from tests.brokers import broker, topic  # noqa: F401

`topic` is a new one with three partitions, and `broker.new_topic()` makes others.
"""

import atexit
import base64
import functools
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import pytest

USER = "reader"
PASSWORD = "kAfka-s3cret"
JARS = Path(os.environ.get("BEAM_EVENTS_TOOLS") or Path.home() / ".cache" / "beam-events") / "kafka"
_WAIT = 120
_JAVA = ["java", "-Xmx384m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
_numbers = itertools.count(1)


class Broker:
    """One node in KRaft mode, on loopback only. `secure_servers` asks for TLS and for SASL's PLAIN login."""

    def __init__(self):
        self.kafka = pytest.importorskip("confluent_kafka")
        if not ((JARS / "pom.xml").exists() and shutil.which("java")):
            pytest.skip("the Kafka broker is absent: install Java 17 and Maven, and run .ci/install-kafka")
        self.folder = Path(tempfile.mkdtemp(prefix="beam-events-kafka-"))
        self.certificate = self.folder / "certificate.pem"
        self._process = None
        atexit.register(self._remove)
        with ExitStack() as stack:
            probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
            self.servers, self.secure_servers, controller = (
                f"127.0.0.1:{p.getsockname()[1]}" for p in probes
            )
        self._make_certificate()
        (self.folder / "server.properties").write_text(self._properties(controller))
        cluster = base64.urlsafe_b64encode(b"\0" + uuid.uuid4().bytes[1:]).decode().rstrip("=")
        self._run(self._java("kafka.tools.StorageTool", "format", "-t", cluster, "-c", "server.properties"))

    def _run(self, command):
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def _make_certificate(self):
        request = (
            "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=broker -keyout key.pem -out certificate.pem"
        )
        self._run(["openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"])
        key = (self.folder / "key.pem").read_text()
        (self.folder / "keystore.pem").write_text(key + self.certificate.read_text())

    def _properties(self, controller):
        login = f'org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}="{PASSWORD}";'
        return f"""
            process.roles=broker,controller
            node.id=1
            log.dirs=data
            listeners=PLAINTEXT://{self.servers},SASL_SSL://{self.secure_servers},CONTROLLER://{controller}
            controller.listener.names=CONTROLLER
            listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,CONTROLLER:PLAINTEXT
            controller.quorum.voters=1@{controller}
            sasl.enabled.mechanisms=PLAIN
            listener.name.sasl_ssl.plain.sasl.jaas.config={login}
            ssl.keystore.type=PEM
            ssl.keystore.location=keystore.pem
            auto.create.topics.enable=false
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=1
            transaction.state.log.replication.factor=1
            transaction.state.log.min.isr=1
            transaction.state.log.num.partitions=1
            group.initial.rebalance.delay.ms=0
            broker.heartbeat.interval.ms=250
            broker.session.timeout.ms=4000
            log.cleaner.dedupe.buffer.size=8000000
            log.cleaner.backoff.ms=200
            log.index.size.max.bytes=100000
            num.io.threads=2
            num.network.threads=1
        """

    @staticmethod
    def _java(*arguments):
        return [*_JAVA, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{JARS}/*", *arguments]

    def settings(self, **others):
        """For a client of the test's own. Underscores stand for dots."""
        dotted = {name.replace("_", "."): value for name, value in others.items()}
        return {"bootstrap.servers": self.servers, "log_level": 0, **dotted}

    def admin(self):
        from confluent_kafka.admin import AdminClient

        return AdminClient(self.settings(reconnect_backoff_max_ms=200))

    def start(self):
        """Returns once the broker answers. Does nothing if it is running."""
        if self._process:
            return
        log = self.folder / "log"
        with log.open("ab") as output:
            command = self._java("kafka.Kafka", "server.properties")
            self._process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        admin = self.admin()

        def answers():
            assert self._process.poll() is None, log.read_text()
            return admin.list_topics(timeout=1).brokers

        self.wait_until(answers)

    def wait_until(self, holds):
        deadline = time.monotonic() + _WAIT
        while True:
            try:
                if holds():
                    return
            except self.kafka.KafkaException:
                pass
            assert time.monotonic() < deadline, (self.folder / "log").read_text()[-4000:]
            time.sleep(0.05)

    def stop(self):
        """As in a crash."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None

    def restart(self):
        self.stop()
        self.start()

    def new_topic(self, partitions=3, name=None, config=None):
        from confluent_kafka.admin import NewTopic, OffsetSpec

        self.start()
        admin, name = self.admin(), name or f"topic-{next(_numbers)}"
        admin.create_topics([NewTopic(name, partitions, 1, config=config or {})])[name].result(_WAIT)
        ends = {self.kafka.TopicPartition(name, each): OffsetSpec.latest() for each in range(partitions)}
        self.wait_until(
            lambda: [each.result() for each in admin.list_offsets(ends, request_timeout=2).values()]
        )
        return ScratchTopic(self, name, partitions)

    def _remove(self):
        self.stop()
        shutil.rmtree(self.folder)


@dataclass(frozen=True)
class ScratchTopic:
    broker: Broker
    name: str
    partitions: int

    @property
    def url(self):
        return f"kafka://{self.broker.servers}/{self.name}"

    def send(self, values, key=None, partition=None):
        """Deals the values (text, bytes or None) out to the partitions in turn, and waits until they are stored."""
        settings = self.broker.settings(enable_idempotence=True, retry_backoff_ms=10)
        producer, failures = self.broker.kafka.Producer(settings), []
        producer.list_topics(self.name, _WAIT)  # or the first message waits a second for this
        for index, value in enumerate(values):
            at = index % self.partitions if partition is None else partition
            producer.produce(self.name, value, key, at, on_delivery=lambda error, _: failures.append(error))
            if index % 50_000 == 49_999:
                producer.flush(_WAIT)
        assert producer.flush(_WAIT) == 0
        assert not any(failures), set(failures)

    def messages(self):
        """All that a read_committed consumer gets now, partition by partition."""
        kafka, found, ended = self.broker.kafka, [], set()
        with self._consumer("tests") as consumer:
            consumer.assign([kafka.TopicPartition(self.name, each, -2) for each in range(self.partitions)])
            deadline = time.monotonic() + _WAIT
            while len(ended) < self.partitions:
                assert time.monotonic() < deadline
                for message in consumer.consume(10_000, 0.05):
                    if not message.error():
                        found.append(message)
                    elif message.error().code() == kafka.KafkaError._PARTITION_EOF:
                        ended.add(message.partition())
        return sorted(found, key=kafka.Message.partition)

    def values(self):
        return [message.value() for message in self.messages()]

    def committed(self, group):
        """The group's offset in each partition, or None."""
        with self._consumer(group) as consumer:
            partitions = [
                self.broker.kafka.TopicPartition(self.name, each) for each in range(self.partitions)
            ]
            deadline = time.monotonic() + _WAIT
            while True:
                try:
                    found = consumer.committed(partitions, _WAIT)
                    return [each.offset if each.offset >= 0 else None for each in found]
                except self.broker.kafka.KafkaException as error:
                    # A new broker names its coordinator before that is ready.
                    if "COORDINATOR" not in error.args[0].name() or time.monotonic() > deadline:
                        raise
                    time.sleep(0.1)

    def _consumer(self, group):
        settings = self.broker.settings(
            group_id=group, enable_auto_commit=False, enable_partition_eof=True, fetch_wait_max_ms=10
        )
        return closing(self.broker.kafka.Consumer(settings))


@functools.cache
def shared_broker():
    """One for the whole run."""
    return Broker()


@pytest.fixture
def broker():
    shared_broker().start()
    return shared_broker()


@pytest.fixture
def topic(broker):
    return broker.new_topic()
