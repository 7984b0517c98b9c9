"""Protobuf field by field, for messages too deep, too large or too odd for its own library."""


def field_head(number, size):
    """The tag and the length of a field of bytes."""
    head = bytearray([number << 3 | 2])
    while size >= 128:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size])


def field(number, payload):
    return field_head(number, len(payload)) + payload
