"""From the llvm dialect to LLVM IR, PTX and machine code."""
