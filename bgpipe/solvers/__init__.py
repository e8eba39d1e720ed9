"""Methods: functions from a Problem and options to a Result."""
