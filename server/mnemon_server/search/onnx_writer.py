"""Writes an ONNX graph. The `onnx` package would add a quarter to the install for these few fields.

The numbers are those of the fields in `onnx.proto`.
"""

import struct
from typing import BinaryIO

import numpy as np

from mnemon_server.search.arrays import Array

FLOAT, UINT8, INT8, INT64 = 1, 2, 3, 7
_TYPES = {"float32": FLOAT, "uint8": UINT8, "int8": INT8, "int64": INT64}
_IR_VERSION = 10
_OPERATOR_SETS = {"": 21, "com.microsoft": 1}
_EXTERNAL_FROM_BYTES = 1 << 16
_ALIGNMENT = 1 << 16
"""Windows maps a file only from multiples of this."""


class GraphWriter:
    """Large constants go to `weights`, a file beside the graph that onnxruntime maps."""

    def __init__(self, weights: BinaryIO, weights_name: str) -> None:
        self._weights, self._weights_name = weights, weights_name
        self._fields: list[bytes] = []

    def input(self, name: str, element_type: int) -> str:
        self._fields.append(_field(11, _value_info(name, element_type)))
        return name

    def constant(self, array: Array) -> str:
        name = self._new_name()
        tensor = b"".join(_field(1, size) for size in array.shape)
        tensor += _field(2, _TYPES[array.dtype.name]) + _field(8, name)
        if array.nbytes < _EXTERNAL_FROM_BYTES:
            tensor += _field(9, array.tobytes())
        else:
            offset = self._weights.seek(-self._weights.tell() % _ALIGNMENT, 1)
            self._weights.write(np.ascontiguousarray(array).data)
            place = {"location": self._weights_name, "offset": offset, "length": array.nbytes}
            for key, value in place.items():
                tensor += _field(13, _field(1, key) + _field(2, str(value)))
            tensor += _field(14, 1)
        self._fields.append(_field(5, tensor))
        return name

    def node(self, operator: str, *inputs: str | Array, **attributes: int | float) -> str:
        """Returns the name of its output. `operator` may begin with a domain and a colon."""
        return self.node_with_outputs(1, operator, *inputs, **attributes)[0]

    def node_with_outputs(
        self, count: int, operator: str, *inputs: str | Array, **attributes: int | float
    ) -> list[str]:
        domain, _, operator = operator.rpartition(":")
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        outputs = [f"{self._new_name()}.{number}" for number in range(count)]
        parts = [_field(1, name) for name in names] + [_field(2, name) for name in outputs]
        parts += [_field(4, operator), _field(7, domain)]
        parts += [_field(5, _attribute(*each)) for each in attributes.items()]
        self._fields.append(_field(1, b"".join(parts)))
        return outputs

    def model(self, output: str) -> bytes:
        graph = b"".join(
            [*self._fields, _field(2, "model"), _field(12, _value_info(output, FLOAT))]
        )
        sets = [_field(1, domain) + _field(2, number) for domain, number in _OPERATOR_SETS.items()]
        return b"".join([_field(1, _IR_VERSION), _field(7, graph), *(_field(8, s) for s in sets)])

    def _new_name(self) -> str:
        return f"t{len(self._fields)}"


def _value_info(name: str, element_type: int) -> bytes:
    return _field(1, name) + _field(2, _field(1, _field(1, element_type)))


def _attribute(name: str, value: int | float) -> bytes:
    if isinstance(value, float):
        return _field(1, name) + _varint(2 << 3 | 5) + struct.pack("<f", value) + _field(20, 1)
    return _field(1, name) + _field(3, value) + _field(20, 2)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value % (1 << 64))
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)
