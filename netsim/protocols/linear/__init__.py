"""Protocols that keep ridge statistics: a learner, a way of sharing and a codec."""
