"""A device that runs PTX on the CPU. It imports nothing from the compiler."""
