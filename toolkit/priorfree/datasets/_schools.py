"""The SAT coaching experiments."""

import pandas as pd


def eight_schools() -> pd.DataFrame:
    """Load the estimated effects of coaching on SAT scores in eight schools, indexed A to H.

    Source: D. B. Rubin (1981), Estimation in parallel randomized experiments, Journal of
    Educational Statistics 6, 377-401.

    Returns
    -------
    pandas.DataFrame
        The columns are `effect`, its standard error `se`, and the number of students `n`.

    Examples
    --------
    >>> pf.datasets.eight_schools().loc["A"].tolist()
    [28.39, 14.9, 50.0]
    """
    return pd.DataFrame(
        {
            "effect": [28.39, 7.94, -2.75, 6.82, -0.64, 0.63, 18.01, 12.16],
            "se": [14.9, 10.2, 16.3, 11.0, 9.4, 11.4, 10.4, 17.6],
            "n": [50, 79, 39, 91, 99, 72, 94, 35],
        },
        index=pd.Index(list("ABCDEFGH"), name="school"),
    )
