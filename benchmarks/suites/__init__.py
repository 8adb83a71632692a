"""A module for each suite.

``run(options)`` prints the suite's tables and returns its records for saving. A record with
messages under ``"wrong"`` fails the run. ``add_options(parser)`` is optional.
"""
