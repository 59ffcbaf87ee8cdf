"""What a protocol and the engine promise each other: nodes, messages and the wire format."""
