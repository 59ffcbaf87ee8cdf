"""What a message holds."""
