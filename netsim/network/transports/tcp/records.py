"""What the two ends of one direction remember, as records that kernels can use.

A segment is the part of the stream that one packet holds. Segments and acknowledgements are numbered
from 0, and number n is row `n % len(ring)` of its ring. Sizes are in bytes and times in nanoseconds.
"""

from typing import Any

import numpy as np

Record = Any
"""One row of an array of these types, whose fields are attributes within a kernel."""

STATE = np.dtype(
    [
        # Fixed when the connection opens
        ("size", "i8"),  # of a full segment
        ("header", "i8"),
        ("initial", "i8"),  # the initial window
        ("margin", "i8"),  # the least that a timeout adds to the round trip
        ("decays", "i8"),  # whether silence shrinks the window
        ("ack_time", "i8"),  # of an acknowledgement on the links
        # The sender's stream
        ("written", "i8"),  # bytes given to it
        ("cut", "i8"),  # of those, the ones that are in segments
        ("segments", "i8"),  # how many it has cut
        ("acknowledged", "i8"),  # segments before this one are done with
        ("flying", "i8"),  # bytes that count against the window
        ("last_sent", "i8"),
        # Its window
        ("window", "i8"),
        ("threshold", "i8"),  # where slow start ends
        ("odd_bytes", "i8"),  # acknowledged, and short of a whole segment
        ("credit", "i8"),  # segments acknowledged since the window last grew, beyond slow start
        # Its recovery
        ("furthest", "i8"),  # the three highest segments known to be held beyond a gap; 0 for none
        ("second", "i8"),
        ("third", "i8"),
        ("judged", "i8"),  # before this segment, all that are neither flying nor held are lost
        ("resend", "i8"),  # where the search for a lost segment goes on
        ("recovery", "i8"),  # a recovery lasts until all segments before this one are acknowledged
        ("fast", "i8"),  # whether one is under way that began without a timeout
        ("urgent", "i8"),  # whether the next resend may exceed the window
        # Its timer
        ("round_trip", "f8"),  # smoothed
        ("deviation", "f8"),
        ("backoff", "i8"),  # what timeouts in a row have multiplied the timeout by
        ("deadline", "i8"),
        ("needless", "i8"),  # timeouts for packets that were only late, since it last timed a round trip
        # The receiver
        ("expected", "i8"),  # the first segment that it lacks
        ("received", "i8"),  # bytes before that one
        ("held", "i8"),  # how many segments have ever arrived beyond a gap
        ("highest", "i8"),  # the last of the stream among them
        ("latest", "i8"),  # when its last packet arrives
        ("lone", "i8"),  # whether its last acknowledgement waits for a second packet
        ("unheard", "i8"),  # whether its last acknowledgement is lost
        # Between them
        ("propagated", "i8"),  # when the last packet is through the latency
        ("approaching", "i8"),  # packets that have yet to reach the server's downlink
        ("acks_sent", "i8"),
        ("acks_read", "i8"),
        ("held_read", "i8"),  # of `held`, those that the sender has heard of
    ]
)

SEGMENT = np.dtype(
    [
        ("size", "i8"),
        ("sent", "i8"),  # when it first was
        ("flying", "?"),  # whether it counts against the window
        ("resent", "?"),
        ("arrived", "?"),  # whether the receiver has it
        ("held", "?"),  # whether the sender knows that, while there is a gap before it
        ("nth_held", "i8"),  # a ring of its own: the nth segment to arrive beyond a gap
    ],
    align=True,
)

ACK = np.dtype(
    [
        ("time", "i8"),  # when it reaches the sender
        ("expected", "i8"),  # the receiver's, when it left
        ("held", "i8"),  # likewise
    ]
)

PACKET = np.dtype(
    [
        ("time", "i8"),  # when it is through the stages so far
        ("size", "i8"),  # with its header
        ("segment", "i8"),
        ("fate", "i8"),  # LOST, ACK_LOST, both or neither
        ("received", "i8"),  # the receiver's, once it has arrived
    ]
)
LOST, ACK_LOST = 1, 2
