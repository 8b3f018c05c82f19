import bfmix
from bfmix.inference.audit import specification_audit


def test_a_slope_that_is_only_noise_is_not_asked_for(trials, four_models):
    def faulted(**changes):
        result = bfmix.check({**four_models, **changes}, trials)
        return set(specification_audit(result.plan, result.dataset))

    assert faulted() == {"M4", "M5"}
    assert faulted(aggregate="mean") == {"M5"}
