import sys

from gpu_lower.cli import main

sys.exit(main())
