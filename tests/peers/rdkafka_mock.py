"""Three brokers of librdkafka's mock cluster on loopback: rdkafka_mock.py LIBRARY

It prints their addresses, and then obeys each line of input and answers with an empty one, until the input ends.
"""

import sys
from ctypes import CDLL, c_char_p, c_size_t, c_void_p, create_string_buffer

PRODUCER = 0


class MockCluster:
    def __init__(self, library: str) -> None:
        self.c = CDLL(library)
        self.c.rd_kafka_new.restype = self.c.rd_kafka_mock_cluster_new.restype = c_void_p
        self.c.rd_kafka_mock_cluster_bootstraps.restype = c_char_p
        problem = create_string_buffer(512)
        owner = self.c.rd_kafka_new(PRODUCER, None, problem, c_size_t(len(problem)))
        if not owner:
            sys.exit(problem.value.decode())
        self.handle = c_void_p(self.c.rd_kafka_mock_cluster_new(c_void_p(owner), 3))

    def bootstrap(self) -> str:
        return self.c.rd_kafka_mock_cluster_bootstraps(self.handle).decode()

    def obey(self, line: bytes) -> int:
        """Returns librdkafka's error code. Its brokers count from 1, and those of a command from 0."""
        match line.split():
            case [b"create", topic, partitions]:
                return self.c.rd_kafka_mock_topic_create(self.handle, topic, int(partitions), 3)
            case [b"move", topic, partition, broker]:
                return self.c.rd_kafka_mock_partition_set_leader(self.handle, topic, int(partition), int(broker) + 1)
        sys.exit(f"no such command: {line!r}")


def main() -> None:
    cluster = MockCluster(sys.argv[1])
    print(cluster.bootstrap(), flush=True)
    for line in sys.stdin.buffer:
        if error := cluster.obey(line):
            sys.exit(f"error {error} from {line!r}")
        print(flush=True)


if __name__ == "__main__":
    main()
