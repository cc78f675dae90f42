"""Devices, processes and kernels."""
