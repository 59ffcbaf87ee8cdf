"""The files and terminal text of a report."""
