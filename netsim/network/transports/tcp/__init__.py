"""TCP's timing, packet by packet: Reno with selective acknowledgements.

`sender` and `receiver` are the two ends of one direction: compiled kernels with no clock, over the
`records`. `flow` carries packets between them, and `route` joins two flows into a connection.
"""
