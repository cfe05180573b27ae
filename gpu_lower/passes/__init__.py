"""The pass manager, pipelines, plugins, and the passes that are not conversions."""
