"""From a spec, which is YAML text or a mapping, to a `Plan`: the validated analysis with every default filled in.

Start with `plan`, which holds the result, and `build`, which calls the readers in order.

    load          `load_plan`, the entry point: build the plan, then compare it with its lock
    build         a spec to a plan
    release       which release of bfmix a saved plan is read as

The shape of a spec:
    document      the text as nested mappings, with the line of each part
    schema        the keys, as pydantic models; `values` has the kinds of value
    validate      checks a document against the schema, and words the errors

What the keys mean, with one reader for each group of keys:
    formulas      the response, the variables and the coding of each term
    candidates    the models and their prior probabilities
    comparisons   the reference, comparisons and decisions
    scales        prior scales, `--scale` and `sensitivity`; `grid` crosses them into settings
    reading       the recipe from the file to the rows; `steps` has `derive`, `levels`, `where` and `exclude`
    contrasts     the contrasts; `contrast_models` chooses the model in which each is tested
    simulation    the `simulate` block
    names         looks up variables and terms for the readers

Saving and locking a plan:
    resolved      the plan written as a spec again, for results and locks
    digest        the facts of a plan, their hash, and the differences between two plans
    lock          the lock file

A new key goes into `schema`, a reader, `plan`, `resolved` and `digest`. A test fails if it misses the digest.
"""
