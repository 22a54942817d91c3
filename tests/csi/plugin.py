"""A CSI plugin with no storage behind it, which Nomad runs as a task.

usage: plugin.py RECORD

It appends each call that touches a volume to RECORD, as a line of JSON. The few messages that it needs are read and
written by field number, as the CSI specification gives them, so it runs on grpcio alone.
"""

import json
import os
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet

CONTROLLER_SERVICE, ACCESSIBILITY_CONSTRAINTS = 1, 2
CREATE_DELETE_VOLUME, EXPAND_VOLUME = 1, 9


class Message:
    """A protobuf message of any type."""

    def __init__(self, data: bytes) -> None:
        self.fields = defaultdict(list)
        for item in UnknownFieldSet(Empty.FromString(data)):
            self.fields[item.field_number].append(item.data)

    def raw(self, number: int) -> bytes:
        return next(iter(self.fields[number]), b"")

    def text(self, number: int) -> str:
        return self.raw(number).decode()

    def integer(self, number: int) -> int:
        return next(iter(self.fields[number]), 0)

    def message(self, number: int) -> "Message":
        return Message(self.raw(number))

    def map(self, number: int) -> dict[str, str]:
        return {entry.text(1): entry.text(2) for entry in map(Message, self.fields[number])}


def varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def pair(number: int, key: str, value: str) -> bytes:
    return field(number, field(1, key) + field(2, value))


def capabilities(*types: int) -> bytes:
    return b"".join(field(1, field(1, field(1, kind))) for kind in types)


def record(call: str, storage: str, secrets: dict[str, str]) -> None:
    with open(sys.argv[1], "a", encoding="utf-8") as file:
        file.write(json.dumps({"call": call, "storage": storage, "secrets": secrets}) + "\n")


def create_volume(request: Message) -> bytes:
    """One name gives one storage however often it is asked for, as the specification demands."""
    storage = f"disk-{request.text(1)}"
    record("create", storage, request.map(5))
    capacity = request.message(2).integer(1) or 1 << 20
    topologies = b"".join(field(5, topology) for topology in request.message(7).fields[1])
    return field(1, field(1, capacity) + field(2, storage) + pair(3, "made-by", "test") + topologies)


def delete_volume(request: Message) -> bytes:
    record("delete", request.text(1), request.map(2))
    return b""


def expand_volume(request: Message) -> bytes:
    record("expand", request.text(1), request.map(3))
    return field(1, request.message(2).integer(1))


ANSWERS: dict[str, Callable[[Message], bytes]] = {
    "GetPluginInfo": lambda _: field(1, "test.csi.invalid") + field(2, "1.0.0"),
    "GetPluginCapabilities": lambda _: capabilities(CONTROLLER_SERVICE, ACCESSIBILITY_CONSTRAINTS),
    "Probe": lambda _: field(1, field(1, True)),
    "NodeGetInfo": lambda _: field(1, "node") + field(3, pair(1, "rack", "r1")),
    "ControllerGetCapabilities": lambda _: capabilities(CREATE_DELETE_VOLUME, EXPAND_VOLUME),
    "CreateVolume": create_volume,
    "DeleteVolume": delete_volume,
    "ControllerExpandVolume": expand_volume,
}


class Service(grpc.GenericRpcHandler):
    """Gives every other call an empty message, which means success."""

    def service(self, details: grpc.HandlerCallDetails) -> grpc.RpcMethodHandler:
        answer = ANSWERS.get(details.method.rpartition("/")[2], lambda _: b"")
        return grpc.unary_unary_rpc_method_handler(lambda request, _: answer(Message(request)))


def main() -> None:
    server = grpc.server(ThreadPoolExecutor(4), handlers=[Service()])
    server.add_insecure_port(os.environ["CSI_ENDPOINT"])
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
