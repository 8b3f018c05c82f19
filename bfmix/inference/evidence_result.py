"""The boundary between the tables that bfmix works with and those that users get.

Inside bfmix, a table always has the columns of order constraints. Users get them only if their spec has an order.
"""

from collections.abc import Mapping
from functools import cached_property

import pandas as pd

from bfmix.inference.tables.description import Record
from bfmix.inference.tables.evidence import EVIDENCE, ONLY_IF_ASKED
from bfmix.spec.plan import Plan


class WithEvidence:
    """Gives a result its public tables. The rest of bfmix reads `full`."""

    plan: Plan
    full: Mapping[str, pd.DataFrame]  # the same tables by name, with all their columns

    @cached_property
    def models(self) -> pd.DataFrame:
        """Each model's probabilities and Bayes factors."""
        return self._public("models")

    @cached_property
    def inclusion(self) -> pd.DataFrame:
        """The inclusion Bayes factor of each term that differs between the models."""
        return self._public("inclusion")

    @cached_property
    def comparisons(self) -> pd.DataFrame:
        """The Bayes factor of each comparison in the spec."""
        return self._public("comparisons")

    @cached_property
    def contrasts(self) -> pd.DataFrame:
        """The Bayes factor of each contrast in the spec, with the model in which it is tested."""
        return self._public("contrasts")

    @cached_property
    def decisions(self) -> pd.DataFrame:
        """The outcome of each decision in the spec."""
        return self._public("decisions")

    @property
    def written_tables(self) -> dict[str, pd.DataFrame]:
        """The tables that go into files, by name."""
        return {name: getattr(self, name) for name in EVIDENCE if name not in ONLY_IF_ASKED or len(self.full[name])}

    def _public(self, name: str) -> pd.DataFrame:
        return public(self.full[name], EVIDENCE[name], self.plan)


def public(frame: pd.DataFrame, table: Record, plan: Plan) -> pd.DataFrame:
    """A table as users get it."""
    if any(model.order for model in plan.models):
        return frame.copy()
    return frame.drop(columns=[field.key for field in table if field.orders_only], errors="ignore")
