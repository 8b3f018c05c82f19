"""The Python function of each command, such as `bfmix.run`. The command line calls these too.

Start at `run`, the shortest. A command with helpers of its own is a package, whose function is in `command`.
Commands never import each other: what two of them need belongs in `bfmix.inference`.
"""
