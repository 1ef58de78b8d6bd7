"""Hypotheses written as text."""

import random
from fractions import Fraction

import numpy as np
import pytest

import priorfree as pf

POSTERIOR = pf.VacuousOrientation({"A": 3.1, "B": -0.4, "C": 0.2}, [1, 2, 0.5])


@pytest.mark.parametrize(
    ("text", "hypothesis"),
    [
        ("A = B", pf.Equal([1, -1, 0])),
        ("A==B==C", pf.AllEqual()),
        (" All equal ", pf.AllEqual()),
        ("not all equal", ~pf.AllEqual()),
        ("A - 2*C <= 1", pf.AtMost([1, 0, -2], 1)),
        ("A − 2×C ≤ 1", pf.AtMost([1, 0, -2], 1)),
        ("A >= B >= C", pf.AtMost([[-1, 1, 0], [0, -1, 1]])),
        ("A > C and C > B", pf.AtMost([[-1, 0, 1], [0, 1, -1]])),
        ("A - (B + C)/2 = 1.5e0", pf.Equal([2, -1, -1], 3)),
        ("-(A - -B)*2/4 <= .5", pf.AtMost([-1, -1, 0], 1)),
        ("A != 1", ~pf.Equal([1, 0, 0], 1)),
        ("not (A >= 0, B <= 1)", ~pf.Box([0, -np.inf, -np.inf], [np.inf, 1, np.inf])),
        ("0 <= A <= 4; -3 <= B <= 1 & -1 <= C <= 1", pf.Box([0, -3, -1], [4, 1, 1])),
        ("A = B, C <= 0", pf.AtMost([[1, -1, 0], [-1, 1, 0], [0, 0, 1]])),
        ("(A + B) >= (C)", pf.AtMost([-1, -1, 1])),
    ],
)
def test_text_matches_equivalent_hypothesis(text, hypothesis):
    assert tuple(POSTERIOR.assess(text)) == pytest.approx(tuple(POSTERIOR.assess(hypothesis)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A = D", "unknown label 'D'; the labels are 'A', 'B', 'C'"),
        ("a = B", "did you mean 'A'"),
        ("", "expected a label"),
        ("A + B", "expected =, <= or >="),
        ("A*B = 1", "must be linear"),
        ("B/A = C", "only against a constant"),
        ("A/B + B/C = 1", "only against a constant"),
        ("A/(B/C) = 1", "part of another"),
        ("abs(A, B) = 1", "abs takes one value"),
        ("|A - B| <= 1", r"as abs\(x\)"),
        ("abs(A) < 0", "empty"),
        ("A > 0, B > 0 or C > 0", "can be read two ways"),
        ("not A > 0 or B > 0", "put brackets"),
        ("A > 0 or", "expected a label"),
        pytest.param("+".join(["abs(A - B)"] * 14) + " <= 1", "10,000 cases", id="cases"),
        ("A/0 = 1", "divides by zero"),
        ("2A = B", r"write a product with \*"),
        ("A = A", "involves no mean"),
        ("A = 1, A = 2", "empty"),
        ("A > B > A", "empty"),
        ("A >= B + 1, B >= A", "empty"),
        ("A != B != C", "must stand alone"),
        ("not A = B, B = C", "put brackets"),
        ("(A = B", "closing bracket"),
        ("'A = B", "never closed"),
        ("A = 1e999", "between 1e-150 and 1e150"),
        ("A**2 = 1", "expected a label"),
        pytest.param("(" * 5000 + "A" + ")" * 5000 + "= 1", "nest at most", id="deep"),
        pytest.param("A" + "+B" * 50_000, "limit is 100,000", id="long"),
    ],
)
def test_invalid_text_raises_with_message(text, message):
    with pytest.raises(ValueError, match=message):
        POSTERIOR.assess(text)


def test_text_is_never_evaluated(tmp_path):
    with pytest.raises(ValueError, match="unknown label"):
        POSTERIOR.assess(f"A = open({str(tmp_path / 'made')!r}, 'w')")
    assert not list(tmp_path.iterdir())


def test_labels_allow_spaces_and_operators_unless_ambiguous():
    labels = ["ER/PR", "wild type", "10", "A", "B", "A-B"]
    posterior = pf.VacuousOrientation(np.arange(6) ** 1.5, labels=labels)
    for text, row in {
        "ER/PR - wild type = 0": [1, -1, 0, 0, 0, 0],
        "'10' = 10.0*A": [0, 0, 1, -10, 0, 0],
        "`A-B` = A - B": [0, 0, 0, -1, 1, 1],
    }.items():
        assert posterior.assess(text).r == pytest.approx(posterior.assess(pf.Equal(row)).r)
    for text in "A-B = 0", "A = 10":
        with pytest.raises(ValueError, match=r"is ambiguous; write '.*', in quotes"):
            posterior.assess(text)


def make_random_sum(rng, depth=0):
    """Return a text, and its coefficients for A, B, C and 1."""
    choice = rng.randrange(5 if depth < 3 else 1)
    if choice == 0:
        index = rng.randrange(4)
        return ["A", "'B'", "C", "2.5"][index], np.diag([1, 1, 1, Fraction(5, 2)])[index]
    text, form = make_random_sum(rng, depth + 1)
    other, other_form = make_random_sum(rng, depth + 1)
    space, number = rng.choice(["", " ", "\t"]), rng.randint(1, 9)
    return [
        (f"{text}{space}+{other}", form + other_form),
        (f"{text}-{space}({other})", form - other_form),
        (f"-{number}{space}*({text})", form * -number),
        (f"({space}{text})/{number}", form / Fraction(number)),
    ][choice - 1]


def test_random_expressions_parse_to_their_coefficients():
    rng, tested_count = random.Random(0), 0
    for _ in range(300):
        (left, left_form), (right, right_form) = make_random_sum(rng), make_random_sum(rng)
        *row, constant = left_form - right_form
        if any(row):
            expected = tuple(POSTERIOR.assess(pf.AtMost(row, -constant)))
            assert tuple(POSTERIOR.assess(f"{left}<={right}")) == pytest.approx(expected), left
            tested_count += 1
    assert tested_count > 250


def test_mutated_text_gives_triple_or_value_error():
    fragments = [
        *"ABC()+-*/=<>,;&~!'\"`.eE019 \n\0\\$%{[²٣≥−😀",
        "not ",
        " and ",
        "1e150",
        "1e-150",
    ]
    seeds = ["A >= B >= C", "not (A - 2*C <= 1, B = 0.5)", "0 < A < 4, A + B + C = 1, B >= C >= 0"]
    rng, valid_count = random.Random(0), 0
    for _ in range(4000):
        text = list(rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            index = rng.randrange(len(text) + 1)
            text[index : index + rng.randrange(3)] = rng.choices(fragments, k=rng.randrange(3))
        try:
            triple = POSTERIOR.assess("".join(text))
        except ValueError as error:
            message = str(error)
        else:
            assert sum(triple) == pytest.approx(1)
            valid_count += 1
            continue
        assert message.startswith(("cannot read", "'", '"')), message
    assert 200 < valid_count < 2000


@pytest.mark.parametrize(
    "empty",
    ["A > 1 and A < 0", "A = 1, A = 2", "A >= B + 1e-13, B >= A", "abs(A) < 0", "A > B > A"],
)
def test_complement_of_an_empty_set_is_certain(empty):
    for text in f"not ({empty})", f"not (not (not ({empty})))", f"not ({empty}) or C > 0":
        assert tuple(POSTERIOR.assess(text)) == (1, 0, 0)
    text = f"not ({empty})"
    assert tuple(POSTERIOR.assess(text, dps=20)) == (1, 0, 0)
    assert tuple(POSTERIOR.assess(~POSTERIOR.hypothesis(text))) == (0, 1, 0)
    assert (POSTERIOR.given(text).conflict, POSTERIOR.isotropic(text).probability) == (0, 1)
