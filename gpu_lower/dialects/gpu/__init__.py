"""Kernels, their launches, and what threads do together."""

from gpu_lower.dialects.gpu import host, kernels, threads

__all__ = ["host", "kernels", "threads"]
