"""The methods of an analysis, in sentences for a paper."""

from collections.abc import Iterable, Iterator, Sequence

from bfmix.data.dataset import Dataset
from bfmix.data.exclusions import MAD_TO_SD
from bfmix.data.step_words import column_steps
from bfmix.data.steps import OutlierRule
from bfmix.inference.summary import Summary
from bfmix.models.spaces import common_terms
from bfmix.models.terms import Order, Term
from bfmix.report.kinds import NUMBER, TERMS, counted, prior
from bfmix.report.prose.contrasts import definitions
from bfmix.report.prose.phrases import series
from bfmix.report.wording import wording
from bfmix.spec.plan import Plan, scale_class
from bfmix.spec.scales import DEFAULT_SCALES
from bfmix.version import __version__

MOST_NAMED = 12  # models or terms in one sentence
RULES = {
    "all": "any subset could be present",
    "marginal": "a term required all its lower-order terms",
    "separate": "a fixed term required its lower-order fixed terms, and a random term its lower-order random terms",
    "paired": "a fixed term required its lower-order terms, and a random slope came and went with its fixed term",
    "maximal": "a fixed term required its lower-order terms",
    "top": "at most one term was left out",
    "bottom": "at most one term was added to the smallest model",
}
SIZE_PRIORS = {
    "beta_binomial": "a beta-binomial prior (a = {}, b = {})",
    "bernoulli": "a Bernoulli prior (p = {})",
    "wilson": "a Wilson prior (λ = {})",
    "castillo": "a Castillo prior (u = {})",
}
SLOPE_DEFAULT = (
    "The scale of 0.1 for random slopes is bfmix's default. BayesFactor and JASP use 1 "
    "(in bfmix, scales: {random: 1}), which all but rules out individual differences of the usual size in trial data."
)
JZS = (
    "We used Jeffreys-Zellner-Siow (JZS) priors (Rouder et al., 2012), with p(μ, σ²) ∝ 1/σ² for the grand mean and "
    "residual variance."
)
LOGISTIC = (
    "The priors followed the Jeffreys-Zellner-Siow (JZS) priors of Rouder et al. (2012), on the log odds. The grand "
    "mean had a standard logistic prior, which makes the probability at the centre of the design uniform."
)
EFFECTS = "effects were normal with mean 0 and variance {}, with its own g ~ inverse-gamma(1/2, r²/2)"


def methods(plan: Plan, dataset: Dataset, fits: Sequence[Summary]) -> list[str]:
    """The sentences of the methods paragraph. Those on computation hold for all the results in `fits`."""
    words = wording(plan)
    kind = f"{words.regression} {'mixed models' if any(each.random for each in plan.effects.values()) else 'models'}"
    return [
        f"We analysed {words.response} with Bayesian {kind} in bfmix {__version__}.",
        *_preparation(plan),
        *_design(plan, dataset),
        *models_and_priors(plan),
        *([_computation(fits)] if fits else []),
        *lock_sentence(plan),
    ]


def models_and_priors(plan: Plan) -> list[str]:
    """The sentences that need no data."""
    return [
        _models(plan),
        *_constraints(plan),
        *definitions(plan),
        *([_model_prior(plan)] if plan.models[1:] else []),
        *_effect_priors(plan),
    ]


def _preparation(plan: Plan) -> Iterator[str]:
    if prepared := [words for _, words in column_steps(plan.recipe)]:
        yield f"In preparing the data, {series(prepared, '; ')}."
    yield from _outlier_method(plan)
    if plan.recipe.transform == "inverse":
        yield f"The minus sign keeps the order: a higher {wording(plan).linear} means a higher {plan.recipe.response}."


def _outlier_method(plan: Plan) -> Iterator[str]:
    spreads = {rule.spread for rule in plan.recipe.exclude if isinstance(rule, OutlierRule)}
    if spreads:
        before = ", before the transformation" if plan.recipe.transform else ""
        mad = f", and a MAD was {MAD_TO_SD} times the median absolute deviation" if "mad" in spreads else ""
        yield f"Outliers were found in one pass{before}{mad}."


def _design(plan: Plan, dataset: Dataset) -> Iterator[str]:
    variables = plan.variables
    used = frozenset[str]().union(*plan.effects)
    for kind, declared in ("fixed factor", variables.factors), ("random factor", variables.random):
        if names := [name for name in declared if name in used]:
            described = series(f"{name} ({counted(len(dataset.factors[name].levels), 'level')})" for name in names)
            yield f"The {kind}{'s were' if names[1:] else ' was'} {described}."
    if names := [name for name in variables.covariates if name in used]:
        yield f"The covariate{'s were' if names[1:] else ' was'} {series(names)} (centred)."
    for group in variables.random:
        between = [name for name in variables.names if name in used and name in dataset.between.get(group, ())]
        if between and group in used:
            yield f"Each level of {group} had a single value of {series(between)}."


def _formula(plan: Plan, terms: Iterable[Term]) -> str:
    return TERMS.text([plan.variables.label(term) for term in plan.variables.sorted(terms)])


def _models(plan: Plan) -> str:
    start = f"We {'compared' if plan.models[1:] else 'fitted'} {counted(len(plan.models), 'model')}"
    if plan.space:
        common = common_terms(plan.space, plan.variables)
        shared = f" Every model contained {_formula(plan, common)}, which the names of models omit." if common else ""
        full = _formula(plan, plan.space.full)
        return (
            f"{start} drawn from the full model {full}. Among the terms that varied, {RULES[plan.space.rule]}.{shared}"
        )
    if len(plan.models) > MOST_NAMED:
        return f"{start} built from the terms {series(map(plan.variables.label, plan.effects))}."
    named = (f"{each.name} ({_formula(plan, each.terms) if each.terms else 'intercept only'})" for each in plan.models)
    return f"{start}: {series(named)}."


def _constraints(plan: Plan) -> Iterator[str]:
    orders = [f"{model.name} required {order_in_words(model.order)}" for model in plan.models if model.order]
    if orders:
        yield f"Order constraints truncated the prior: {series(orders, '; ')}."
        yield (
            "A constrained model's Bayes factor is that of its unconstrained form times the ratio of the constraint's "
            "posterior to its prior probability."
        )


def order_in_words(order: Order) -> str:
    inequalities = series(f"{higher} > {lower} ({factor})" for factor, higher, lower in order.pairs)
    return f"{inequalities} {f'for every {order.each}' if order.each else 'on average'}"


def _model_prior(plan: Plan) -> str:
    chosen = plan.model_prior
    if len({model.prior for model in plan.models}) == 1:
        return "All models had the same prior probability."
    if chosen.kind in SIZE_PRIORS:
        family = SIZE_PRIORS[chosen.kind].format(*map(NUMBER.text, chosen.parameters))
        return f"Prior model probabilities followed {family} on the terms that varied, normalised over the models."
    if chosen.kind == "heredity":
        own = [
            f"{NUMBER.text(chosen.terms[t])} for {plan.variables.label(t)}" for t in plan.variables.sorted(chosen.terms)
        ]
        return (
            f"Prior model probabilities followed {chosen.heredity} heredity, normalised over the models: a term "
            f"entered with probability 0.5{f' ({series(own)})' if own else ''} if it had no lower-order terms or "
            f"{'all' if chosen.heredity == 'strong' else 'any'} of them were present, and otherwise with probability "
            f"{NUMBER.text(chosen.relax)}."
        )
    if len(plan.models) > MOST_NAMED:
        priors = [model.prior for model in plan.models]
        return f"Prior model probabilities were set one by one, from {prior(min(priors))} to {prior(max(priors))}."
    return f"The prior model probabilities were {series(f'{prior(m.prior)} for {m.name}' for m in plan.models)}."


def _effect_priors(plan: Plan) -> Iterator[str]:
    label = plan.variables.label
    by_scale: dict[float, list[str]] = {}
    for term, effect in plan.effects.items():
        if not effect.pooled:
            by_scale.setdefault(plan.scale(term), []).append(label(term))
    binomial = plan.recipe.is_binomial
    yield LOGISTIC if binomial else JZS
    pooled = [label(term) for term, effect in plan.effects.items() if effect.pooled]
    if by_scale:
        scales = (f"r = {NUMBER.text(scale)} for {series(names)}" for scale, names in by_scale.items())
        each = "Except for fixed terms with a covariate, each" if pooled else "Each"
        variance = "g" if binomial else "gσ²"  # noqa: RUF001
        yield f"{each} term's {EFFECTS.format(variance)}: {'; '.join(scales)}."
    slope_scales = {plan.scale(term) for term in plan.effects if scale_class(term, plan.variables) == "slope"}
    if DEFAULT_SCALES.slope in slope_scales and not binomial:  # neither program fits logistic mixed models
        yield SLOPE_DEFAULT
    if pooled:
        yield (
            f"The coefficients of {series(pooled)} had a Zellner-Siow prior with one g and "
            f"r = {NUMBER.text(plan.scales.covariate)}."
        )
    fixed = set(plan.variables.factors)
    free = [label(term) for term, effect in plan.effects.items() if fixed.intersection(effect.indicators)]
    if any(effect.contrasts for effect in plan.effects.values()):
        exception = f", except in {series(free)}, with one free effect per cell" if free else ""
        yield f"Fixed factors were coded by orthonormal sum-to-zero contrasts{exception}."
    if any(effect.random and (effect.contrasts or effect.covariates) for effect in plan.effects.values()):
        standardised = any(effect.random and effect.covariates for effect in plan.effects.values())
        yield (
            "Random slopes had no correlation parameters"
            f"{', and covariates were standardised for them' if standardised else ''}."
        )


def _computation(fits: Sequence[Summary]) -> str:
    if any(model.order for model in fits[0].plan.models):  # their method does not tell how the rest was computed
        return (
            "Marginal likelihoods were computed by quadrature or quasi-Monte Carlo importance sampling, and the "
            "posterior probabilities of constraints from posterior draws."
        )
    paths = {method for fit in fits for method in fit.models["method"]}
    if "sampled" not in paths:
        return "Marginal likelihoods were computed by numerical quadrature."
    if "exact" not in paths:
        return "Marginal likelihoods were estimated by quasi-Monte Carlo importance sampling."
    return "Marginal likelihoods were computed by quadrature where possible, otherwise by quasi-Monte Carlo sampling."


def lock_sentence(plan: Plan) -> Iterator[str]:
    if (lock := plan.lock) is None:
        return
    if lock.status == "matches":
        yield f"The analysis plan matched the locked plan with the digest {lock.digest}."
    elif lock.status == "departs":
        yield f"The analysis departed from the locked plan with the digest {lock.digest}: {'; '.join(lock.departures)}."
    else:
        yield f"The analysis could not be checked against its locked plan: {lock.departures[0]}."
