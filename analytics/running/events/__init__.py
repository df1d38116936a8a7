"""What happens in front of live cameras, as it happens."""
