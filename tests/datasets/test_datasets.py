import gzip
import hashlib
import struct
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pandas as pd
import pytest

from priorfree import datasets
from priorfree.datasets import _prodata


def pack_ints(*values):
    return struct.pack(f">{len(values)}i", *values)


def pack_string(text):
    return pack_ints(9 | 64 << 12, len(text)) + text.encode()


def pack_pairlist(**entries):
    cells = (pack_ints(2 | 1024, 1) + pack_string(tag) + value for tag, value in entries.items())
    return b"".join(cells) + pack_ints(254)


def pack_node(kind, body, **attributes):
    flags = kind | 512 * bool(attributes) | 256 * ("class" in attributes)
    return pack_ints(flags) + body + (pack_pairlist(**attributes) if attributes else b"")


def pack_vector(kind, items, **attributes):
    return pack_node(kind, pack_ints(len(items)) + b"".join(items), **attributes)


def pack_strings(texts):
    return pack_vector(16, [pack_string(text) for text in texts])


def pack_expression_set(values, groups):
    """The parts of an ExpressionSet that matter, in R's serialisation format."""
    rows, columns = values.shape
    names = [
        pack_strings(f"{mark}{i}" for i in range(n)) for mark, n in (("M", rows), ("I", columns))
    ]
    matrix = pack_vector(
        14,
        [struct.pack(">d", value) for value in values.ravel(order="F")],
        dim=pack_vector(13, [pack_ints(rows), pack_ints(columns)]),
        dimnames=pack_vector(19, names),
    )
    codes = [pack_ints("ABCD".index(group) + 1) for group in groups]
    factor = pack_vector(
        13, codes, levels=pack_strings("ABCD"), **{"class": pack_strings(["factor"])}
    )
    study = pack_node(
        25,
        b"",
        assayData=pack_ints(4, 0, 242) + pack_pairlist(exprs=matrix) + pack_ints(254, 254),
        phenoData=pack_node(25, b"", data=pack_vector(19, [factor])),
    )
    return gzip.compress(
        b"RDX2\nX\n" + pack_ints(2, 0x20A00, 0x20300) + pack_pairlist(f45cbmk=study)
    )


GROUPS = np.array(list("ABCDBACBDCAB"))
VALUES = np.random.default_rng(1).lognormal(size=(3, len(GROUPS)))


@pytest.fixture
def original(tmp_path, monkeypatch):
    path = tmp_path / "served" / "f45cbmk.rda"
    path.parent.mkdir()
    path.write_bytes(pack_expression_set(VALUES, GROUPS))
    monkeypatch.setattr(_prodata, "SHA256", hashlib.sha256(path.read_bytes()).hexdigest())
    return path


@pytest.fixture
def requests_served(original, monkeypatch):
    """Serve the directory of `original` on loopback, instead of the real URL."""
    paths = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            paths.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=original.parent)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(_prodata, "URL", f"http://127.0.0.1:{server.server_port}/f45cbmk.rda")
        yield paths
        server.shutdown()


def pooled_t(x, y):
    m, n = x.shape[1], y.shape[1]
    variance = (m * x.var(axis=1) + n * y.var(axis=1)) / (m + n - 2)
    return (x.mean(axis=1) - y.mean(axis=1)) / np.sqrt(variance * (1 / m + 1 / n))


def test_the_schools_round_to_the_textbook_table():
    schools = datasets.eight_schools()
    assert list(schools.index) == list("ABCDEFGH")
    assert schools.effect.round().tolist() == [28, 8, -3, 7, -1, 1, 18, 12]
    assert schools.se.round().tolist() == [15, 10, 16, 11, 9, 11, 10, 18]
    assert schools.n.sum() == 559


def test_shipped_statistics_match_an_independent_computation():
    study = datasets.proteomics()
    assert study.t.shape == (20, 2)
    np.testing.assert_allclose(study.t.loc["M2661.50"], [-5.11418318698, -4.72022343448])
    np.testing.assert_allclose(study.t.loc["M16618.0"], [-2.29178867794, 0.01228414240])
    assert list(study.draws["ER/PR"].columns) == list(range(1, 101))
    assert np.isfinite(study.draws).all(axis=None)


def test_the_real_file_gives_the_shipped_statistics(real_data):
    path = real_data / "prodata" / "f45cbmk.rda"
    shipped, recomputed = datasets.proteomics(), datasets.proteomics(path)
    pd.testing.assert_frame_equal(recomputed.t, shipped.t, rtol=1e-11, atol=1e-12)
    pd.testing.assert_frame_equal(recomputed.draws, shipped.draws, rtol=1e-11, atol=1e-12)
    table = datasets.read_proteomics(path)
    assert table.columns.get_level_values("group").value_counts().to_dict() == shipped.sizes
    text = pd.read_csv(real_data / "prodata" / "abundance.csv", index_col=0)
    np.testing.assert_allclose(table, np.log(text[table.columns.droplevel()] + 1.4881718052))


def test_statistics_are_recomputed_from_the_file(original):
    logs = np.log(VALUES + np.percentile(VALUES[:, GROUPS == "B"], 25))
    study = datasets.proteomics(original)
    assert list(study.t.index) == ["M0", "M1", "M2"]
    healthy = logs[:, GROUPS == "B"]
    for case, code in (("HER2", "A"), ("ER/PR", "C")):
        patients = logs[:, code == GROUPS]
        np.testing.assert_allclose(study.t[case], pooled_t(patients, healthy))
        possible = [
            pooled_t(patients[:, [a, b]], healthy[:, [c, d]])
            for a, b in zip(*np.triu_indices(3, 1), strict=True)
            for c, d in zip(*np.triu_indices(4, 1), strict=True)
        ]
        matches = np.isclose(study.draws[case].T.to_numpy()[:, None], possible).all(axis=2)
        assert matches.any(axis=1).all()
        assert matches.any(axis=0).sum() >= 16


def test_file_with_wrong_hash_raises(original):
    original.write_bytes(pack_expression_set(2 * VALUES, GROUPS))
    with pytest.raises(ValueError, match="is not ProData's"):
        datasets.proteomics(original)


def test_download_is_cached_and_corrupt_copy_replaced(original, requests_served, tmp_path):
    for _ in range(2):
        path = datasets.fetch_proteomics(cache=tmp_path / "cache")
    assert requests_served == ["/f45cbmk.rda"]
    path.write_bytes(b"damaged")
    assert datasets.fetch_proteomics(cache=path.parent).read_bytes() == original.read_bytes()


def test_download_with_wrong_hash_is_discarded(original, requests_served, tmp_path):
    original.write_bytes(b"something else")
    with pytest.raises(ValueError, match="SHA256"):
        datasets.fetch_proteomics(cache=tmp_path / "cache")
    assert not list((tmp_path / "cache").iterdir())


def test_failed_download_suggests_local_path(requests_served, tmp_path):
    with pytest.raises(OSError, match=r"404.*given by path"):
        datasets.fetch_proteomics(cache=tmp_path / "cache", url=f"{_prodata.URL}.moved")
    assert requests_served == ["/f45cbmk.rda.moved"]


def test_only_the_original_file_needs_the_extra(monkeypatch):
    for module in ("pooch", "rdata", "rdata.conversion", "rdata.parser"):
        monkeypatch.setitem(sys.modules, module, None)
    assert datasets.proteomics().t.shape == (20, 2)
    for call in (datasets.fetch_proteomics, lambda: datasets.proteomics("f45cbmk.rda")):
        with pytest.raises(ValueError, match=r"priorfree\[prodata\]"):
            call()
