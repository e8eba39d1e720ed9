"""Training the learned image prior; docs/learned.md gives the command."""
