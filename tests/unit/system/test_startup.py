"""A quick start puts off imports, and takes nothing away."""

import subprocess
import sys

PROGRAM = """
import sys
from advgame.system.startup import start_quickly
start_quickly()
import numpy as np, scipy.sparse
print("numpy.ma.core" in sys.modules, np.ma.masked_equal([1, 2, 4], 2).sum())
"""


def test_the_parts_of_numpy_that_scoring_does_not_need_load_on_first_use():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True)
    assert done.stdout.split() == [b"False", b"5"]
