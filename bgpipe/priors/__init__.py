"""What is believed of a signal before it is measured."""
