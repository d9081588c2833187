"""The same as `advgame train`, for a checkout."""

import sys

from advgame.cli.main import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
