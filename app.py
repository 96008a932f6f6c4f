"""What Hugging Face Spaces starts. `python app.py` is the same as `ser app`."""

import sys

from ser_core.cli import run_and_exit

if __name__ == "__main__":
    run_and_exit(["app", *sys.argv[1:]])
