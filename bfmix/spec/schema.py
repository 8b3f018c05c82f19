"""The keys of a spec and the shape of their values. What they mean together is checked when the plan is built."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Discriminator, Field, Tag, model_validator
from pydantic_core import PydanticCustomError

from bfmix.data.recipe import Family
from bfmix.errors import suggestion
from bfmix.models.spaces import Rule
from bfmix.spec.plan import Across, Direction, Outcome
from bfmix.spec.values import (
    AnyCase,
    Count,
    Filled,
    Label,
    Labels,
    Names,
    NonNegative,
    Number,
    OpenProbability,
    Positive,
    Probability,
    Scale,
    Scales,
    Size,
    Text,
    Texts,
    Tolerance,
    Whole,
    listed,
    such_that,
)

SCHEMA_VERSION = 1


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        """Refuse unknown keys. This runs first, since a misspelt key would otherwise be reported as a missing one."""
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in value if isinstance(value, dict) else ():
            if key not in known:
                remedy = "Put a space after the colon." if key.partition(":")[0] in known else suggestion(key, known)
                raise PydanticCustomError("unknown_key", "unknown key", {"key": key, "remedy": remedy})
        return value


def _short_for(key: str, short: Any, section: Any) -> BeforeValidator:
    """Takes a bare value for a mapping with that one key."""
    return BeforeValidator(
        lambda value: value if isinstance(value, dict) else {key: value}, json_schema_input_type=short | section
    )


class ModelSection(Section):
    formula: Text
    prior: NonNegative | None = None
    order: dict[str, Annotated[Texts, Filled]] = {}
    each: Text | None = None


class SpaceSection(Section):
    full: Text
    rule: Annotated[Rule, AnyCase] = "separate"
    always: Names = []
    test_intercepts: bool = False


class ScalesSection(Section):
    fixed: Scale = "medium"
    random: Scale = "nuisance"  # if stated, it applies to slopes too
    slope: Scale = 0.1
    covariate: Scale = "medium"
    terms: dict[str, Scale] = {}


class SensitivitySection(Section):
    fixed: Scales | None = None
    random: Scales | None = None
    slope: Scales | None = None
    covariate: Scales | None = None
    terms: dict[str, Scales] = {}


Shape = Annotated[Number, such_that(lambda x: 0 < x <= 1e9, "above 0 and at most 1e9")]


class ModelPriorSection(Section):
    beta_binomial: Annotated[list[Shape], such_that(lambda ab: len(ab) == 2, "two numbers, as in [1, 1]")] | None = None
    bernoulli: OpenProbability | None = None
    wilson: Shape | None = None
    castillo: Annotated[Number, such_that(lambda u: 0 <= u <= 100, "from 0 to 100")] | None = None
    heredity: Annotated[Literal["strong", "weak"], AnyCase] | None = None
    relax: Probability | None = None
    terms: dict[str, Probability] | None = None


def _uniform(value: object) -> object:
    if isinstance(value, str) and value.lower() != "uniform":
        raise ValueError(
            f'must be "uniform" or a mapping such as {{beta_binomial: [1, 1]}}, {{bernoulli: 0.5}}, {{wilson: 1}}, '
            f'{{castillo: 1}}, {{heredity: strong}} or {{terms: {{A: 0.2}}}}, not "{value}".'
        )
    return {} if isinstance(value, str) else value


class SelectionSection(Section):
    present: Names = Field([], alias="with")
    absent: Names = Field([], alias="without")


def _text_or(section: Any, text: Any = Text) -> Any:
    """Text, or else a mapping. Choosing by the input's shape gives one message, where a union gives one a branch."""
    chosen = Discriminator(lambda value: "mapping" if isinstance(value, dict) else "text")
    return Annotated[Annotated[text, Tag("text")] | Annotated[section, Tag("mapping")], chosen]


SidePart: Any = _text_or(SelectionSection)


class ComparisonSection(Section):
    h1: Annotated[list[SidePart], Filled, listed(SidePart)]
    h0: Annotated[list[SidePart], Filled, listed(SidePart)]


class DecisionSection(Section):
    inclusion: Text | None = None
    across: Annotated[Across, AnyCase] | None = None
    comparison: Text | None = None
    contrast: Text | None = None
    support: Positive = 10.0
    against: Positive | None = None
    require: Annotated[Outcome, AnyCase] | None = None


class ContrastSection(Section):
    factor: Text | None = None
    factors: Names = []
    pairs: Text | None = None
    weights: dict[str, Number] | None = None
    at: dict[str, Label] = {}
    by: Names | None = None
    covariate: Text | None = None
    direction: Annotated[Direction, AnyCase] | None = None


class ReadSection(Section):
    columns: Annotated[Names, Filled] | None = None
    sheet: Label | None = None
    missing: Labels | None = None
    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    encoding: Text | None = None
    similar_labels: Annotated[Literal["merge", "distinct"], AnyCase] | None = None
    file_name: Text | None = None


class BoundsSection(Section):
    above: Number = 0.0
    below: Number = 0.0
    at_least: Number = 0.0
    at_most: Number = 0.0


class FilterSection(BoundsSection):
    among: Annotated[Labels, Filled] = Field([], alias="in")
    excluded: Annotated[Labels, Filled] = Field([], alias="not")


Filters = dict[str, Annotated[FilterSection, _short_for("in", Labels, FilterSection)]]


class DerivationSection(Section):
    previous: Text | None = None
    within: Names = []
    same: Annotated[Names, such_that(lambda names: len(set(names)) == len(names) == 2, "two columns")] | None = None


class FewestSection(Section):
    below: Count | None = None
    at_most: Annotated[Whole, such_that(lambda n: n >= 0, "0 or more")] | None = None


class RuleSection(Section):
    each: Annotated[Names, Filled] = []
    mean: Annotated[dict[str, BoundsSection], Filled] | None = None
    rows_per_cell: FewestSection | None = None
    rows: Annotated[Filters, Filled] | None = None
    outliers: Text | None = None
    sd: Positive | None = None
    mad: Positive | None = None
    within: Names = []


Level: Any = _text_or(Annotated[dict[str, Text], Filled])  # a value, or values with their labels


class MeansSection(Section):
    means: Annotated[list[Number], Filled]


class TargetSection(Section):
    decision: Text
    probability: OpenProbability = 0.8


class SequentialSection(Section):
    minimum: Size
    step: Count = 1
    maximum: Size


EffectValue: Any = _text_or(MeansSection, Number)
Wide: Any = _text_or(Annotated[dict[str, Annotated[dict[str, Text], Filled]], Filled])


class SimulateSection(Section):
    participants: Annotated[list[Size], listed(Size, ", ")] = []
    trials: Annotated[list[Count], Filled, listed(Count, ", ")] = [1]
    items: Annotated[list[Size], listed(Size, ", ")] = []
    within: dict[str, Size] = {}
    between: dict[str, Size] = {}
    baseline: Annotated[list[OpenProbability], listed(OpenProbability, ", ")] = []
    effects: dict[str, Annotated[list[EffectValue], Filled, listed(EffectValue, ", ")]] = {}
    variances: dict[str, Annotated[list[NonNegative], Filled, listed(NonNegative, ", ")]] = {}
    loss: Annotated[Number, such_that(lambda x: 0 <= x < 1, "a share from 0 to below 1")] = 0.0
    replications: Count = 200
    seed: Annotated[Whole, such_that(lambda n: n >= 0, "0 or more")] = 1
    target: TargetSection | None = None
    sequential: SequentialSection | None = None


def _about(description: str, default: Any = None) -> Any:
    return Field(default, description=description)


class Spec(Section):
    """An analysis for bfmix: the variables, the candidate models and their priors."""

    schema_version: Annotated[Whole, Field(json_schema_extra={"const": 1})] = _about("The format's version.", 1)
    title: Label | None = _about("A heading for the reports.")
    data: Text | None = _about("The data file or a glob, relative to the spec.")
    response: Text | None = _about("The column to be explained.")
    family: Annotated[Family, AnyCase] | None = _about("The response's distribution. Needed if it has two values.")
    success: Text | None = _about("The value of a binomial response that counts as 1.")
    out_of: Text | None = _about("The column of trials, among which a binomial response counts the successes.")
    factors: Names = _about("Fixed factors.", [])
    random: Names = _about("Random factors, such as participants and items.", [])
    covariates: Names = _about("Numeric predictors.", [])
    between: Names = _about("Predictors that are constant within a participant; checked against the data.", [])
    nested: dict[str, Annotated[Names, Filled]] = _about(
        "Random factors, with the factors in which labels restart.", {}
    )
    read: ReadSection | None = _about("How to read the file.")
    wide: Wide | None = _about("A pattern such as {congruency}_{posture}, or the levels of each column.")
    derive: dict[str, DerivationSection] = _about("New columns: the previous row's value, or whether two agree.", {})
    levels: dict[str, Annotated[list[Level], Filled, listed(Level, ",")]] = _about(
        "A column's levels in order: a list, or each value with its label.", {}
    )
    where: Filters = _about("Rows to keep.", {})
    exclude: Annotated[list[RuleSection], listed(RuleSection)] = _about("Rules for what to leave out, in order.", [])
    transform: Annotated[Literal["log", "sqrt", "inverse"], AnyCase] | None = _about("Applied to the response.")
    aggregate: Annotated[Literal["mean", "median"], AnyCase] | None = _about("One row for each cell.")
    models: dict[str, Annotated[ModelSection, _short_for("formula", Text, ModelSection)]] = _about(
        "Each model's name and formula. Give this or `space`.", {}
    )
    space: Annotated[SpaceSection, _short_for("full", Text, SpaceSection)] | None = _about(
        "A full model and a rule that generates the others."
    )
    reference: Text | None = _about("The model that the others are compared with: a name or a formula.")
    scales: ScalesSection | None = _about("Prior scales of the effects.")
    unconstrained: Names = _about("Interactions with one free effect a cell.", [])
    model_prior: (
        Annotated[
            ModelPriorSection, BeforeValidator(_uniform, json_schema_input_type=Literal["uniform"] | ModelPriorSection)
        ]
        | None
    ) = _about("Prior model probabilities.")
    comparisons: dict[str, ComparisonSection] = _about("Bayes factors between models or sets of models.", {})
    sensitivity: SensitivitySection | None = _about("Lists of scales for `bfmix sensitivity` to cross.")
    decisions: dict[str, DecisionSection] = _about("Preregistered thresholds for Bayes factors.", {})
    contrasts: dict[str, ContrastSection] = _about("Weighted sums of means or slopes, each tested against 0.", {})
    simulate: SimulateSection | None = _about("The design and true effects for `bfmix simulate`.")
    tolerance: Tolerance = _about("The standard error of each log Bayes factor; 0.01 if binomial.", 0.001)


def spec_schema() -> dict[str, Any]:
    """The JSON Schema of a spec as people write it, short forms included."""
    schema = Spec.model_json_schema()
    # A key with nothing after it counts as left out.
    for key, shape in schema["properties"].items():
        notes = {name: shape.pop(name) for name in ("title", "description", "default") if name in shape}
        choices = shape["anyOf"] if list(shape) == ["anyOf"] else [shape]
        nothing = [] if {"type": "null"} in choices else [{"type": "null"}]
        schema["properties"][key] = {**notes, "anyOf": choices + nothing}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "bfmix spec"}
