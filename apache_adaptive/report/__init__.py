"""The operator's report on profiles, paths and clicks."""
