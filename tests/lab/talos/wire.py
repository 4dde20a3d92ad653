"""Protocol buffers, as far as the Talos API needs them.

A schema maps a field's name to its number and its kind: str, bytes, int, bool, a tuple of an enum's
names, or another schema. A list around the kind repeats the field.
"""

import hashlib
import time

from labkit import LabError


def schema(first=1, **kinds):
    """Fields that are numbered in order. None skips a number."""
    return {
        name: (number, kind) for number, (name, kind) in enumerate(kinds.items(), first) if kind is not None
    }


TIME = schema(seconds=int, nanos=int)
METADATA = schema(hostname=str, error=str, status=schema(code=int, message=str))


def timestamp(when=None):
    seconds, fraction = divmod(when or time.time(), 1)
    return {"seconds": int(seconds), "nanos": int(fraction * 1e9)}


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def encode_field(number, kind, value):
    if isinstance(kind, list):
        return b"".join(encode_field(number, kind[0], each) for each in value)
    if isinstance(kind, tuple) or kind in (int, bool):
        value = kind.index(value) if isinstance(kind, tuple) else int(value)
        return varint(number << 3) + varint(value) if value else b""
    data = encode(kind, value) if isinstance(kind, dict) else value.encode() if kind is str else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def encode(fields, message):
    return b"".join(encode_field(*fields[name], value) for name, value in message.items())


def split(data):
    """Yields each field's number, and its integer or its bytes."""
    at = 0

    def take(count):
        nonlocal at
        if (at := at + count) > len(data):
            raise LabError("unexpected EOF")
        return data[at - count : at]

    def integer():
        byte = take(1)[0]
        return byte if byte < 128 else byte - 128 + (integer() << 7)

    while at < len(data):
        number, wire_type = divmod(integer(), 8)
        if wire_type not in (0, 2):
            raise LabError(f"field {number} has wire type {wire_type}")
        yield number, take(integer()) if wire_type else integer()


def decode_field(kind, value):
    if isinstance(value, int) != (isinstance(kind, tuple) or kind in (int, bool)):
        raise LabError("wrong wire type")
    if isinstance(kind, tuple):
        return kind[value] if 0 < value < len(kind) else value
    return decode(kind, value) if isinstance(kind, dict) else value.decode() if kind is str else kind(value)


def decode(fields, data):
    """Zero values are left out, as if they had not been sent. An unknown field keeps its number."""
    by_number = {number: (name, kind) for name, (number, kind) in fields.items()}
    message = {}
    for number, value in split(data):
        name, kind = by_number.get(number, (str(number), type(value)))
        if isinstance(kind, list):
            message.setdefault(name, []).append(decode_field(kind[0], value))
        else:
            message[name] = decode_field(kind, value)
    return {name: value for name, value in message.items() if value}


def digest(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"
