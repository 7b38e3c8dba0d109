"""Making, filling and removing the kit's Kafka topics."""

import time
from collections.abc import Iterable

from confluent_kafka import Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

from common import BROKER, PARTITIONS


def new_producer(linger_ms: int) -> Producer:
    return Producer({
        "bootstrap.servers": BROKER, "compression.type": "lz4", "linger.ms": linger_ms,
        "enable.idempotence": True, "partitioner": "murmur2_random",  # partitions as the Java client does
        "queue.buffering.max.messages": 200_000,
    })


def produce_all(topic: str, chunks: Iterable[list[tuple[str, str]]]) -> None:
    producer = new_producer(linger_ms=50)
    for chunk in chunks:
        for key, value in chunk:
            producer.produce(topic, value, key)
        if producer.flush(120):
            raise TimeoutError(f"could not produce to {topic}")


def message_count(topic: str) -> int | None:
    """None if there is no such topic."""
    consumer = Consumer({"bootstrap.servers": BROKER, "group.id": "peers-count", "log_level": 0})
    try:
        if topic not in consumer.list_topics(timeout=15).topics:
            return None
        return sum(consumer.get_watermark_offsets(TopicPartition(topic, p), 30)[1] for p in range(PARTITIONS))
    except KafkaException as error:
        raise SystemExit(f"Kafka at {BROKER}: {error} (is it started?)") from error
    finally:
        consumer.close()


def delete(topic: str) -> None:
    if message_count(topic) is not None:
        admin = AdminClient({"bootstrap.servers": BROKER})
        admin.delete_topics([topic])[topic].result(60)


def recreate(topic: str) -> None:
    delete(topic)
    admin = AdminClient({"bootstrap.servers": BROKER})
    admin.create_topics([NewTopic(topic, PARTITIONS, 1)])[topic].result(60)
    time.sleep(1)  # let the partitions get their leader
