"""A masked entry is missing, whatever its underlying value is."""

import numpy as np
import pytest

import priorfree as pf

T = [0.4, 2.5, 1.0, 3.0]
ROWS = np.random.default_rng(0).normal(size=(4, 4))
SHEET = {"group": list("aabb")}
FAMILY = pf.Normal(1, 10)


def make_evidence():
    return pf.information(T, FAMILY)


def make_posterior():
    return pf.VacuousOrientation(T)


def write_and_read(x, directory):
    pf.write_table({"x": x, "y": T}, directory / "table.csv")
    return (directory / "table.csv").read_text(encoding="utf-8")


CALLS = {
    "grade": pf.grade,
    "statistics": lambda x: pf.information(x, FAMILY, weights="others").bits,
    "se": lambda x: pf.information(T, pf.Normal(x, 10)).bits,
    "two_sample": lambda x: pf.information(T, pf.FoldedT.two_sample(x * 10, 5)).bits,
    "pseudo_statistic": lambda x: pf.information(T, FAMILY, pseudo_statistic=x).bits,
    "share": lambda x: pf.information(T, FAMILY, weights=pf.Weights(share=x / 20)).bits,
    "weights": lambda x: pf.information(T, FAMILY, weights=x / 50 + np.eye(4)).bits,
    "relative weights": lambda x: (
        pf.information(T, FAMILY, weights=pf.Weights(x * (1 - np.eye(4)))).bits
    ),
    "null": lambda x: pf.information(T, FAMILY, null=x).bits,
    "alternative": lambda x: pf.information(T, FAMILY, alternative=x[:2]).bits,
    "e_values": lambda x: pf.e_values(x, FAMILY),
    "fit_mixture": lambda x: pf.fit_mixture(x, FAMILY).theta_alt,
    "side": lambda x: pf.complexity(FAMILY, side=x).bits,
    "side_weights": lambda x: pf.complexity(FAMILY, side=T, side_weights=x / 50).bits,
    "single_observation_weights": lambda x: pf.single_observation_weights(x * 10, 4),
    "log_density": lambda x: FAMILY.log_density(x, 0),
    "fisher_information": FAMILY.fisher_information,
    "bits_at": lambda x: make_evidence().bits_at(x, 0),
    "density": lambda x: make_evidence().density(x, 0),
    "regret": lambda x: make_evidence().regret(-x),
    "compare": lambda x: pf.compare(x * ROWS, ROWS).bits,
    "mean": lambda x: pf.compare_one_sample(ROWS, mean=x).bits,
    "compare_model": lambda x: pf.compare_model(x * ROWS, SHEET, "~ group", ("group", *"ab")).bits,
    "covariate": lambda x: pf.compare_model(ROWS, {"age": x}, "~ age", "age").bits,
    "compare_estimates": lambda x: pf.compare_estimates(T, x, 10).bits,
    "effect": lambda x: pf.compare_statistics(T, 8, 1, 10, effect=x).effect,
    "means": lambda x: pf.VacuousOrientation(x).y,
    "from_groups": lambda x: pf.VacuousOrientation.from_groups({"a": x, "b": T}).y,
    "from_groups, long": lambda x: (
        pf.VacuousOrientation.from_groups(np.ma.append(x, T), list("aaaabbbb")).y
    ),
    "Box": lambda x: make_posterior().assess(pf.Box(-x, 9)).r,
    "contains": lambda x: pf.Box(-5, 5).contains(x),
    "intervals": lambda x: make_posterior().intervals(x).to_numpy(),
    "certified": lambda x: list(map(str, pf.certified.information(x, FAMILY))),
    "reference": lambda x: pf.reference.information(x, FAMILY, 0, weights="others"),
    "Convergence": lambda x: pf.checks.Convergence("gap", [1, 2, 4, 8], x).signed,
    "evidence_probabilities": lambda x: (
        pf.simulation.evidence_probabilities(FAMILY, 1, side=x).weak
    ),
    "write_table": write_and_read,
}


@pytest.mark.parametrize("name", CALLS)
def test_masked_value_does_not_affect_result(name, tmp_path):
    def call_with(masked_value):
        x = np.ma.array([0.5, masked_value, 1.5, 2.0], mask=[0, 1, 0, 0])
        try:
            return CALLS[name](x, *[tmp_path] * (name == "write_table"))
        except ValueError:
            if not np.isnan(masked_value):
                # The same call without the mask must succeed.
                CALLS[name](x.data)
            return "refused"

    np.testing.assert_equal(np.asarray(call_with(3.0)), np.asarray(call_with(np.nan)))
