"""From users' files to restored files, for the command line and the pipeline."""
