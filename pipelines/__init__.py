"""The named pipelines, as data."""
