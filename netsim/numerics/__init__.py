"""Numerical routines, most of them compiled."""
