"""The command line's side of a command's work: it checks the output paths first, and shows the progress."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from bfmix.inference.result import Result
from bfmix.inference.watcher import Watcher
from bfmix.report.output import Output
from bfmix.report.progress import draw_bar, print_lines, progress_bar
from bfmix.spec.plan import Plan
from bfmix.streams import is_terminal


@dataclass(frozen=True)
class _CommandLine(Watcher):
    checks: tuple[Callable[[Plan], None], ...]
    show_progress: Callable[[int, int], None] | None

    def starting(self, plan: Plan) -> None:
        for check in self.checks:
            check(plan)

    def progress(self, done: int, total: int) -> None:
        if self.show_progress:
            self.show_progress(done, total)

    def finished(self, result: Result) -> None:
        """The warnings are printed with the tables."""


@contextmanager
def watching(output: Output, label: str, *checks: Callable[[Plan], None]) -> Iterator[Watcher]:
    """A watcher for a command's function. `checks` may refuse the plan before the work starts, as `output` may."""
    display = draw_bar if is_terminal(sys.stderr) else print_lines
    with nullcontext() if output.quiet else progress_bar(label, display) as show_progress:
        yield _CommandLine((output.check, *checks), show_progress)
