"""One module for each kind of job, with a function ``run(settings, inputs, outputs)``.

A job that makes a netCDF file returns its contents. Any other writes its outputs itself, and what
it returns joins its record.
"""
