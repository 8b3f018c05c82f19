"""The `simulate` block of a spec."""

import math
from collections.abc import Collection, Mapping

from bfmix.errors import SpecError, listing
from bfmix.models.terms import Term, Variables
from bfmix.spec.document import SpecDocument
from bfmix.spec.names import check_among, check_new_term, term_names
from bfmix.spec.plan import PlanningTarget, SequentialDesign, SimulatedEffect, SimulatedVariance, Simulation
from bfmix.spec.schema import MeansSection, SimulateSection, Spec

MAX_CELLS = 100_000


def read_simulation(spec: Spec, variables: Variables, document: SpecDocument) -> Simulation | None:
    section, decisions = spec.simulate, spec.decisions
    if section is None:
        return None
    baseline = _baseline(section, spec.family == "binomial", document)
    _check_design(section, variables, document)
    effects = _effects(section, variables, document)
    variances = _variances(section, variables, document)
    participants, trials, items = (
        tuple(dict.fromkeys(x)) for x in (section.participants, section.trials, section.items)
    )
    crossed = [participants, trials, items, baseline, *(each.values for each in effects + variances)]
    cells = math.prod(len(values) or 1 for values in crossed)
    if cells > MAX_CELLS:
        message = f"`simulate` crosses to {cells:,} cells; the limit is {MAX_CELLS:,}. Shorten its lists."
        raise SpecError(message, document.place("simulate"))
    target = None
    if section.target:
        with document.at("simulate", "target", "decision"):
            target = PlanningTarget(
                check_among(section.target.decision, decisions, "decision"), section.target.probability
            )
    participant, item, *_ = *variables.random, None, None
    return Simulation(
        participant=participant,
        item=item,
        participants=participants,
        trials=trials,
        items=items,
        within={name: section.within[name] for name in variables.factors if name in section.within},
        between={name: section.between[name] for name in variables.factors if name in section.between},
        effects=effects,
        variances=variances,
        loss=section.loss,
        replications=section.replications,
        seed=section.seed,
        baseline=baseline,
        target=target,
        sequential=_sequential(section, decisions, document),
        place=document.place("simulate"),
    )


def _baseline(section: SimulateSection, binomial: bool, document: SpecDocument) -> tuple[float, ...]:
    if binomial and not section.baseline:
        raise SpecError(
            "`simulate` needs the probability of a success at the centre of the design, as in `baseline: 0.85`. "
            "Effects and variances are in log odds.",
            document.place("simulate"),
        )
    if section.baseline and not binomial:
        message = "`baseline` is the probability of a binomial response. Write `family: binomial`, or remove it."
        raise SpecError(message, document.place("simulate", "baseline"))
    return tuple(dict.fromkeys(section.baseline))


def _check_design(section: SimulateSection, variables: Variables, document: SpecDocument) -> None:
    for key, factors in ("within", section.within), ("between", section.between):
        for name in factors:
            with document.at("simulate", key, name):
                check_among(name, variables.factors, "fixed factor")
                if name in section.within and name in section.between:
                    raise SpecError(f'"{name}" is under both `within` and `between`. Keep one.')
    with document.at("simulate"):
        if lacking := [name for name in variables.factors if name not in section.within | section.between]:
            raise SpecError(
                f"`simulate` gives no levels for {listing(lacking)}. "
                f"Add `within: {{{lacking[0]}: 2}}` or `between: {{{lacking[0]}: 2}}`."
            )
        if variables.covariates:
            raise SpecError(f"covariates cannot be simulated. Remove {listing(variables.covariates)} from the spec.")
        if not section.participants and not section.sequential:
            raise SpecError("`simulate` needs a sample size. Add `participants: [20, 40]`, or `sequential`.")
        if section.within and not variables.random:
            raise SpecError("a `within` factor needs participants. Name them under `random`.")
        if len(variables.random) > 2:
            raise SpecError("`simulate` makes two random factors at most: participants and items. Remove the others.")
    with document.at("simulate", "items"):
        if section.items and len(variables.random) < 2:
            raise SpecError("`items` needs a second random factor, as in `random: [participant, item]`.")
        if len(variables.random) == 2 and not section.items:
            raise SpecError(f'`simulate` needs the number of levels of "{variables.random[1]}". Add `items: [20]`.')


def _effects(section: SimulateSection, variables: Variables, document: SpecDocument) -> tuple[SimulatedEffect, ...]:
    levels = section.within | section.between
    effects: dict[Term, SimulatedEffect] = {}
    for label, given in section.effects.items():
        with document.at("simulate", "effects", label):
            names = dict.fromkeys(term_names(label, variables))
            factors = tuple(check_among(name, variables.factors, "fixed factor") for name in names)
            values = dict.fromkeys(_effect_value(value, label, factors, levels) for value in given)
            term = check_new_term(frozenset(factors), effects, variables)
            effects[term] = SimulatedEffect(label, factors, tuple(values))
    return tuple(effects[term] for term in variables.sorted(effects))


def _effect_value(
    value: float | MeansSection, label: str, factors: tuple[str, ...], levels: Mapping[str, int]
) -> float | tuple[float, ...]:
    cells = math.prod(levels[name] for name in factors)
    if isinstance(value, MeansSection):
        if len(value.means) != cells:
            raise SpecError(f'"{label}" has {cells} cells but {len(value.means)} means. Give one for each cell.')
        return tuple(value.means)
    if value != 0 and cells != 2 ** len(factors):
        raise SpecError(
            f'one number describes an effect only where each factor has two levels, and "{label}" has {cells} cells. '
            "Give its cell means, as in {means: [0, 0.2, 0.5]}."
        )
    return value


def _variances(section: SimulateSection, variables: Variables, document: SpecDocument) -> tuple[SimulatedVariance, ...]:
    variances: dict[Term, SimulatedVariance] = {}
    for label, values in section.variances.items():
        with document.at("simulate", "variances", label):
            term = frozenset(check_among(name, variables.names, "factor") for name in term_names(label, variables))
            if not variables.is_random(term):
                raise SpecError(f'"{label}" has no random factor, so it has no variance. Move it to `effects`.')
            if variables.random[0] in term and (constant := sorted(term.intersection(section.between))):
                raise SpecError(f'"{constant[0]}" is between participants, so it has no slopes. Remove "{label}".')
            check_new_term(term, variances, variables)
            variances[term] = SimulatedVariance(label, term, tuple(dict.fromkeys(values)))
    return tuple(variances[term] for term in variables.sorted(variances))


def _sequential(
    section: SimulateSection, decisions: Collection[str], document: SpecDocument
) -> SequentialDesign | None:
    looks = section.sequential
    if looks is None:
        return None
    with document.at("simulate", "sequential"):
        if looks.minimum > looks.maximum:
            raise SpecError(f"the minimum {looks.minimum} is above the maximum {looks.maximum}. Swap them.")
        if not decisions:
            raise SpecError("a sequential design stops at a decision's thresholds. Add one under `decisions`.")
    return SequentialDesign(looks.minimum, looks.step, looks.maximum)
