"""Clustering sessions into usage profiles, after Kamdar and Joshi ("the paper")."""
