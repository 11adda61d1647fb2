"""Freshet's workloads, each measured beside a baseline in the same run."""
