"""Devices, arrays, and the JIT that runs host code."""
