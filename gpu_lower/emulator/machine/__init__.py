"""The emulated GPU, in the native subset of Python. `emulator.loader` compiles it."""
