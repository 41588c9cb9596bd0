"""Verify tensor kernels, and time them beside real frameworks."""
