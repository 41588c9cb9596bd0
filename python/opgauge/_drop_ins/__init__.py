"""What makes the native kernels stand in for those of NumPy and PyTorch."""
