"""The numbers behind a report."""
