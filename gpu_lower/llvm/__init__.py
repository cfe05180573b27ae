"""Running LLVM: in worker processes, and as the JIT of this one."""
