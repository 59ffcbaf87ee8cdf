"""The weighted collaborative problem."""
