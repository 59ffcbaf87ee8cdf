"""From text to cells, and from cells to values."""
