"""Clustering sessions into usage profiles."""
