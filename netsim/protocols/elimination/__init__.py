"""Protocols that drop arms in phases."""
