"""What a job depends on, and whether a stored result is the work of all that."""
