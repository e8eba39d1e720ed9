"""The workers, and the jobs that simulate, estimate and collect."""
