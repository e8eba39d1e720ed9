"""From the configuration to the jobs that it calls for, and what makes each out of date."""
