"""Methods for parallel MRI: functions from a SenseProblem and options to a Result."""
