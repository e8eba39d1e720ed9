"""The slides' experiment on hyperparameters: draw them, draw a signal, and find them again."""
