import math

import pandas as pd

from priorfree.paper_reproductions import _tables

TABLE = pd.DataFrame(
    {
        "case_1": ["[0, 1) & 5%", "a|b ≤ $|x_1|$"],
        r"$\alpha$": [-0.123456, 1.77669e-24],
        "k": [1, 1_000_000],
        "gap": [math.nan, -0.0],
    }
)


def test_markdown():
    assert _tables.to_markdown(TABLE, 3).splitlines() == [
        r"| case\_1 | $\alpha$ | k | gap |",
        "| :-- | --: | --: | --: |",
        "| [0, 1) & 5% | −0.123 | 1 |  |",
        r"| a\|b ≤ $\vert x_1\vert $ | $1.78 \times 10^{-24}$ | 1000000 | 0 |",
    ]


def test_latex():
    assert _tables.to_latex(TABLE, 3).splitlines() == [
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"case\_1 & $\alpha$ & k & gap \\",
        r"\midrule",
        r"{[}0, 1) \& 5\% & \ensuremath{-}0.123 & 1 &  \\",
        r"a\ensuremath{|}b \ensuremath{\leq} $\vert x_1\vert $ & $1.78 \times 10^{-24}$ & "
        r"1000000 & 0 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]
