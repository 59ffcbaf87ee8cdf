"""Protocols for weighted collaborative bandits."""
