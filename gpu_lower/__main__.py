from gpu_lower.cli import start

start()
