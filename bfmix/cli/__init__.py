"""The `bfmix` command."""

import gc
import os
import signal
import sys

INTERRUPTED, TERMINATED = 130, 143  # as a shell reports SIGINT and SIGTERM
BLAS_THREADS = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


def main() -> int:
    """Set up the process, then run the command line."""
    # BLAS reads these once, as numpy is imported. Its threads slow small batched solves.
    for name in BLAS_THREADS:
        os.environ.setdefault(name, "1")
    # Imports make many objects and no garbage, so frequent collections only cost time.
    gc.set_threshold(500_000)
    # Leaving by an exception stops the workers and removes unfinished files, which the default action would not.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))

    try:
        from bfmix.cli.app import invoke

        return invoke(sys.argv[1:])
    except KeyboardInterrupt:  # before or after the command itself, which typer guards
        return INTERRUPTED
    finally:
        gc.freeze()  # spares the collections at exit
