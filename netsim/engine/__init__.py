"""Plays a run in simulated time.

A *host* runs a protocol's node, and has the rules that would hold on a real network too: `host`, `client`.
A *station* is the simulated machine under a host, and its transport: `station`, `client_station`.
`simulation` puts them together, `feeder` offers the requests, and `ending` says when the run is over.
"""
