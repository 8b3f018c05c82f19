import json
from typing import Annotated

import typer

from bfmix.streams import print_text


def schema(
    kind: Annotated[str, typer.Argument(metavar="KIND", help="spec, result or lock.", show_default=False)],
) -> None:
    """Print the JSON Schema of a spec, a result or a lock."""
    from bfmix.report.schema import schema as build

    print_text(json.dumps(build(kind), indent=2) + "\n")
