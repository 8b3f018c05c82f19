"""A new column of the models table needs its calculation and its description, and nothing else."""

import json
import subprocess
import sys
from pathlib import Path

# The description is read when the modules are imported, so the column is added in a process of its own.
PROGRAM = """
import json
from bfmix.inference.tables import evidence
from bfmix.inference.tables.description import Field, Quantity, Record

halved = Field("halved", Quantity.LOG_BF, "Root BF", error="log_bf_error", bound="bound", optional=True, traced=True)
evidence.MODELS = evidence.EVIDENCE["models"] = Record(*evidence.MODELS, halved)

from bfmix.inference import summary

models = summary._models
summary._models = lambda *arguments: models(*arguments).eval("halved = log_bf / 2")

import bfmix

result = bfmix.run("spec.yaml", jobs=1)
bfmix.save(result, json="result.json", csv="tables", markdown="report.md")
content = json.loads(bfmix.to_json(result))
content["models"][1]["halved"] += 0.01
open("edited.json", "w").write(json.dumps(content))
print(json.dumps({
    "schema": json.dumps(bfmix.schema("result")),
    "traced": list(bfmix.sequential("spec.yaml", step=10, jobs=1).models),
    "verified": bfmix.verify("result.json", jobs=1).verified,
    "edits": bfmix.verify("edited.json", jobs=1).differences["where"].tolist(),
}))
"""


def test_a_new_column_reaches_every_output(write_study):
    write_study()
    seen = json.loads(subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True).stdout)
    assert "Root BF" in Path("report.md").read_text(encoding="utf-8")
    assert "halved" in Path("tables/models.csv").read_text(encoding="utf-8")
    assert '"halved": {"type": "number"' in seen["schema"] and "halved" in seen["traced"]
    assert seen["verified"] and seen["edits"] == ["models[M4].halved"]
