"""The e-process's claims and derivation hold, and fail under faults and mutations."""

import numpy as np
import pytest
from claim_faults import assert_faults_change_verdict, assert_mutations_break_proof, mutate_source

import priorfree as pf
from priorfree._information.sequential.steps import Steps
from priorfree.derivations import normal_e_process
from priorfree.paper_reproductions.claims import bickel_7_sequences as sequences


def inflate_predictive(nats):
    """Return a fault that makes each step's predictive density integrate to exp(`nats`)."""
    original = Steps.log_predictive.func

    def compute_inflated(steps):
        logs, errors = original(steps)
        return logs + nats, errors

    return lambda set_attribute: set_attribute(Steps, "log_predictive", property(compute_inflated))


def test_martingale_claim_detects_faults():
    swap = mutate_source(sequences.compute_martingale_residual, "1 - null, null", "null, 1 - null")
    shift = mutate_source(sequences.compute_log_predictive, "trial_count + 2", "trial_count + 3")
    faults = {inflate_predictive(1e-9): "residual", swap: "null 0.1", shift: "last-step"}
    assert_faults_change_verdict(sequences.e_process_is_martingale, faults)


def test_anytime_claim_detects_inflated_predictive():
    faults = {inflate_predictive(0.3): "probability of a miss"}
    assert_faults_change_verdict(sequences.e_process_is_anytime_valid, faults)


def test_bernoulli_proof_fails_under_mutations():
    mutations = {"failure + success": "failure", "normaliser / null": "normaliser"}
    assert_mutations_break_proof(sequences.prove_bernoulli_step, mutations)


def test_derivation_fails_under_mutations():
    mutations = {"a * b / (a + b)": "a", "estimate, a + b": "estimate, a"}
    assert_mutations_break_proof(normal_e_process.derive, mutations)


def test_derivation_equals_library():
    estimates, se = np.array([0.41, 0.18, 0.35]), np.array([0.2, 0.15, 0.25])
    running = pf.accumulate_evidence(estimates, pf.Normal(se, 10), 0.1, pseudo_statistic=-0.2)
    values = {"s": (se**-2).sum(), "y": np.average(estimates, weights=se**-2), "t_0": -0.2}
    values |= {"a_0": 1 / (10 * 0.2**2), "theta_0": 0.1, "alpha": 0.05}
    derivation, (low, high) = normal_e_process.derive(), running.confidence_interval()
    log_e_value, half_width = (
        float(derivation.evaluate(name, **values)) for name in ("log_e_value", "half_width")
    )
    assert np.log(running.e_value[-1]) == pytest.approx(log_e_value, abs=1e-13)
    assert (high[-1] - low[-1]) / 2 == pytest.approx(half_width, abs=1e-12)
