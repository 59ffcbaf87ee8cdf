"""When a message arrives, and what it costs."""
