"""The keys of a spec that lead from the file to the rows."""

import re
from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from bfmix.data.recipe import FirstReadOptions, ReadOptions, Recipe
from bfmix.errors import Place, SpecError, listing
from bfmix.models.terms import Variables
from bfmix.spec.document import SpecDocument
from bfmix.spec.family import read_family
from bfmix.spec.names import check_among, undeclared
from bfmix.spec.release import EXPORTS_KNOWN, STORED_ORDER
from bfmix.spec.schema import ReadSection, Spec
from bfmix.spec.steps import check_file_name, check_steps, read_derivations, read_filters, read_levels, read_rules

_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def read_recipe(
    spec: Spec, response: str, variables: Variables, places: Mapping[str, Place], document: SpecDocument
) -> Recipe:
    for index, name in enumerate(spec.between):
        with document.at("between", index):
            check_among(name, variables.factors + variables.covariates, "fixed factor or covariate")
    if spec.wide is not None:
        _check_wide(spec.wide, variables, document)
    recipe = Recipe(
        response=response,
        variables=variables,
        family=read_family(spec, response, document),
        success=spec.success,
        out_of=spec.out_of,
        between=tuple(dict.fromkeys(spec.between)) or None,
        nested=_nested(spec, variables, document),
        read=_options(spec.read or ReadSection(), document),
        wide=spec.wide,
        derive=read_derivations(spec.derive, document),
        levels=read_levels(spec.levels, document),
        follows_stored_order=document.release >= STORED_ORDER,
        where=read_filters(spec.where, document, "where"),
        exclude=read_rules(spec.exclude, document),
        transform=spec.transform,
        aggregate=spec.aggregate,
        variable_places=places,
        key_places={key: document.place(key) for key in Spec.model_fields if key in spec.model_fields_set},
    )
    check_steps(recipe, document)
    return recipe


def _nested(spec: Spec, variables: Variables, document: SpecDocument) -> dict[str, tuple[str, ...]]:
    for name, outer in spec.nested.items():
        with document.at("nested", name):
            check_among(name, variables.random, "random factor")
            for factor in outer:
                check_among(factor, variables.factors + variables.random, "factor")
    try:
        TopologicalSorter(spec.nested).prepare()
    except CycleError as error:
        message = f'"{error.args[1][0]}" is nested in itself. Write the inner factor first: {{participant: group}}.'
        raise SpecError(message, document.place("nested")) from None
    return {name: tuple(dict.fromkeys(outer)) for name, outer in spec.nested.items()}


def _options(section: ReadSection, document: SpecDocument) -> ReadOptions:
    delimiter = section.delimiter and _DELIMITER_NAMES.get(section.delimiter.lower(), section.delimiter)
    with document.at("read", "delimiter"):
        if delimiter is not None and (len(delimiter.encode()) != 1 or delimiter in '"\r\n'):
            raise SpecError('`read.delimiter` must be one character (ASCII) in quotes, such as ";", or tab or space.')
    try:
        "".encode(section.encoding or "utf-8")
    except (LookupError, ValueError):
        message = f'no encoding "{section.encoding}". Use a name such as utf-8, cp1250 or latin-1.'
        raise SpecError(message, document.place("read", "encoding")) from None
    if section.file_name is not None:
        with document.at("read", "file_name"):
            check_file_name(section.file_name)
    options_type = ReadOptions if document.release >= EXPORTS_KNOWN else FirstReadOptions
    return options_type(
        columns=None if section.columns is None else tuple(section.columns),
        sheet=section.sheet,
        missing=None if section.missing is None else tuple(section.missing),
        delimiter=delimiter,
        decimal=section.decimal,
        encoding=section.encoding,
        similar_labels=section.similar_labels,
        file_name=section.file_name,
    )


def _check_wide(wide: str | Mapping[str, Mapping[str, str]], variables: Variables, document: SpecDocument) -> None:
    if isinstance(wide, str):
        names = re.findall(r"\{([^{}]*)\}", wide)
        with document.at("wide"):
            if not names or len(set(names)) < len(names):
                raise SpecError('`wide` must name each of its factors once, in braces: "{congruency}_{posture}".')
            _check_declared(names, variables)
        return
    first, first_levels = next(iter(wide.items()))
    for column, levels in wide.items():
        with document.at("wide", column):
            _check_declared(list(levels), variables)
            if levels.keys() != first_levels.keys():
                raise SpecError(
                    f'the column "{column}" gives levels of {listing(levels)}, but "{first}" of '
                    f"{listing(first_levels)}. Give the same factors for every column."
                )


def _check_declared(names: list[str], variables: Variables) -> None:
    for name in names:
        if name not in variables.names:
            raise SpecError(undeclared(name, variables))
