"""Many models, and the evidence for them, as arrays. A space can hold too many for a Python loop over them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import overload

import numpy as np

from bfmix.jzs.design import Design, canonical
from bfmix.jzs.effects import Evidence, Scales
from bfmix.jzs.sobol import SCRAMBLES
from bfmix.models.effects import Effect


def distinct_rows(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position of the first row of each kind, and the kind of each row. The kinds' order ignores the rows'."""
    if table.dtype == bool:
        table = np.packbits(table, axis=1)
    if not table.size:
        return np.arange(min(len(table), 1)), np.zeros(len(table), np.intp)
    rows = np.ascontiguousarray(table).view(f"V{table[0].nbytes}")[:, 0]
    return np.unique(rows, return_index=True, return_inverse=True)[1:]


class ModelSet(Sequence[Scales]):
    """A sequence of models, held as the scale of each effect in each model. An absent effect has the scale 0."""

    def __init__(self, effects: Sequence[Effect], scales: np.ndarray) -> None:
        """`effects` are in canonical order, and `scales` is (models, effects)."""
        self.effects, self.scales = list(effects), scales

    @classmethod
    def of(cls, models: Sequence[Scales]) -> "ModelSet":
        if isinstance(models, ModelSet):
            return models
        effects = canonical(set().union(*models))
        column = {effect: position for position, effect in enumerate(effects)}
        rows = np.repeat(np.arange(len(models)), np.fromiter(map(len, models), np.intp))
        columns = np.fromiter(map(column.__getitem__, chain.from_iterable(models)), np.intp)
        scales = np.zeros((len(models), len(effects)))
        scales[rows, columns] = np.fromiter(chain.from_iterable(model.values() for model in models), float)
        return cls(effects, scales)

    def __len__(self) -> int:
        return len(self.scales)

    @overload
    def __getitem__(self, position: int) -> Scales: ...
    @overload
    def __getitem__(self, position: slice | np.ndarray) -> "ModelSet": ...
    def __getitem__(self, position: int | slice | np.ndarray) -> "Scales | ModelSet":
        if isinstance(position, slice | np.ndarray):
            return ModelSet(self.effects, self.scales[position])
        return {e: scale for e, scale in zip(self.effects, self.scales[position].tolist(), strict=True) if scale}

    @cached_property
    def present(self) -> np.ndarray:
        """Whether each model has each effect."""
        return self.scales > 0

    def columns(self, effects: Iterable[Effect]) -> np.ndarray:
        """The positions of these effects."""
        return np.array([self.effects.index(effect) for effect in effects], np.intp)

    def having(self, effects: Iterable[Effect]) -> np.ndarray:
        """Whether each model has any of these effects."""
        return np.asarray(self.present[:, self.columns(effects)].any(axis=1))

    def merged(self, design: Design) -> "ModelSet":
        """The same models without aliases; see `Design.merged`."""
        twins = {effect: design.twin(effect) for effect in self.effects}
        repeated = {twin[0] for effect, twin in twins.items() if twin and twin[0] != effect}
        aliased = [effect for effect, twin in twins.items() if twin is None or twin[0] in repeated]
        if not aliased:
            return self
        columns, scales = self.columns(aliased), self.scales.copy()
        firsts, kind = distinct_rows(scales[:, columns])
        kinds = map(design.merged, ModelSet(aliased, scales[firsts][:, columns]))
        scales[:, columns] = np.array([[model.get(effect, 0.0) for effect in aliased] for model in kinds])[kind]
        return ModelSet(self.effects, scales)


class EvidenceSet(Sequence[Evidence]):
    """A sequence of `Evidence`, held as one array for each of its fields."""

    def __init__(
        self,
        log_bf: np.ndarray,
        error: np.ndarray,
        sampled: np.ndarray | None = None,
        points: np.ndarray | None = None,
        deviations: np.ndarray | None = None,
    ) -> None:
        """By default the evidence is exact. `deviations` is (models, scrambles), or None if no error is shared."""
        self.log_bf, self.error, self.deviations = log_bf, error, deviations
        self.sampled = np.zeros(len(log_bf), bool) if sampled is None else sampled
        self.points = np.zeros(len(log_bf), np.int64) if points is None else points

    @classmethod
    def of(cls, evidence: Sequence[Evidence]) -> "EvidenceSet":
        if isinstance(evidence, EvidenceSet):
            return evidence
        deviations = None
        if any(model.deviations is not None for model in evidence):
            unshared = np.zeros(SCRAMBLES)
            deviations = np.array([unshared if model.deviations is None else model.deviations for model in evidence])
        return cls(
            np.array([model.log_bf for model in evidence], float),
            np.array([model.error for model in evidence], float),
            np.array([model.method == "sampled" for model in evidence], bool),
            np.array([model.points for model in evidence], np.int64),
            deviations,
        )

    def __len__(self) -> int:
        return len(self.log_bf)

    @overload
    def __getitem__(self, position: int) -> Evidence: ...
    @overload
    def __getitem__(self, position: slice | np.ndarray) -> "EvidenceSet": ...
    def __getitem__(self, position: int | slice | np.ndarray) -> "Evidence | EvidenceSet":
        deviations = None if self.deviations is None else self.deviations[position]
        log_bf, error, sampled, points = (field[position] for field in self._fields())
        if isinstance(position, slice | np.ndarray):
            return EvidenceSet(log_bf, error, sampled, points, deviations)
        return Evidence(float(log_bf), float(error), "sampled" if sampled else "exact", int(points), deviations)

    def __iter__(self) -> Iterator[Evidence]:
        return map(self.__getitem__, range(len(self)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    @cached_property
    def unshared_error(self) -> np.ndarray:
        """The part of each error that is not in the deviations, and so independent of the other models'."""
        if self.deviations is None:
            return self.error
        return np.sqrt((self.error**2 - np.square(self.deviations).sum(axis=1)).clip(min=0))

    def replaced(self, positions: np.ndarray, evidence: Sequence[Evidence]) -> "EvidenceSet":
        """A copy with other evidence for the models at these positions."""
        new = EvidenceSet.of(evidence)
        log_bf, error, sampled, points = fields = [field.copy() for field in self._fields()]
        for field, values in zip(fields, new._fields(), strict=True):
            field[positions] = values
        deviations = None
        if self.deviations is not None or new.deviations is not None:
            deviations = np.zeros((len(self), SCRAMBLES)) if self.deviations is None else self.deviations.copy()
            deviations[positions] = 0 if new.deviations is None else new.deviations
        return EvidenceSet(log_bf, error, sampled, points, deviations)

    def _fields(self) -> tuple[np.ndarray, ...]:
        return self.log_bf, self.error, self.sampled, self.points
