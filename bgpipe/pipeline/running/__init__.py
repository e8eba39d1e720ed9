"""The processes that carry out a job."""
