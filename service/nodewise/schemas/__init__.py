"""The public contract: pydantic models for options, and typed dictionaries for results.

A result is plain JSON data from the start, so it is written without a second pass and reads the same
whether it is fresh or comes from a stored job. A field's docstring is its description in the spec.
"""
