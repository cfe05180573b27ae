"""Tuned kernels. They take device arrays, or any array that a kernel does, and give a device array."""

from gpu_lower.kernels.flash_attention import attention
from gpu_lower.kernels.gemm import matmul
from gpu_lower.kernels.row_softmax import softmax
from gpu_lower.kernels.tiled_transpose import transpose

__all__ = ["attention", "matmul", "softmax", "transpose"]
