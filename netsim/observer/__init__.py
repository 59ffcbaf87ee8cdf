"""Measures a run: decisions, traffic and the ledger of observations."""
