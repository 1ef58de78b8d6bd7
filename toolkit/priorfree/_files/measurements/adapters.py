"""Column conventions and row flags of the tools whose measurement tables are recognised."""

import re

from fastnumbers import try_float

from ..names import normalise_name
from ..specification import Adapter, Flag

# Excel localises TRUE.
_is_true = re.compile(r"(?i)'?\+|yes|1(\.0)?|true|wahr|waar|vrai|vero|verdade[i]?ro").fullmatch
_CONTAMINANT = Flag("contaminant", "(potential|is)?contaminant", _is_true)
_SITE_COLUMNS = (
    "positions?(withinproteins)? aminoacid (best)?localizationprob(ability)? modifications"
)
# MaxQuant splits a site's intensity by the peptide's number of modifications: ___1, ___2, ___3.
_UNSPLIT = r"(?!.*___\d+$)"
_FRAGPIPE_SUMMARIES = "(total|unique|razor)(intensity|peptides|spectralcount)"


def _get_flags(proteins: str) -> list[Flag]:
    """Return the decoy and contaminant flags. A tag may precede or follow `sp|` in `proteins`."""
    prefix = r"(?i)(sp\||tr\|)?"
    return [
        Flag("decoy", "reverse (is)?decoy", _is_true),
        Flag("decoy", proteins, re.compile(f"{prefix}(rev_|decoy_)").match),
        _CONTAMINANT,
        Flag("contaminant", proteins, re.compile(f"{prefix}(con__|contam_|cont_|crap-)").match),
        Flag("only identified by site", "onlyidentifiedbysite", _is_true),
    ]


def _make_q_flag(header: str, max_q: float) -> Flag:
    def is_high(cell: str) -> bool:
        return try_float(cell.replace(",", "."), on_fail=0.0) > max_q

    return Flag(f"with {header} above {max_q}", normalise_name(header), is_high)


ADAPTERS = (
    Adapter(
        "Olink",
        signature=("olinkid", "sampleid", "npx"),
        roles={"id": "olinkid", "sample": "sampleid", "value": "npx"},
        annotations="assay uniprot panel",
        flags=[Flag("control assay", "assaytype", re.compile("(?i)(ext|inc|amp)_ctrl").match)],
        scale="log",
    ),
    Adapter(
        "DIA-NN",
        signature=("proteingroup", "run filename"),
        roles={"id": "proteingroup", "sample": "run filename", "value": "pgmaxlfq"},
        flags=[
            *_get_flags("proteingroup"),
            # The filters that DIA-NN's README advises under "Filtering the main report".
            _make_q_flag("Global.PG.Q.Value", 0.01),
            _make_q_flag("Global.Q.Value", 0.01),
            _make_q_flag("Q.Value", 0.01),
            _make_q_flag("PG.Q.Value", 0.05),
        ],
        scale="linear",
    ),
    Adapter(
        "MaxQuant",
        signature=("(majority)?proteinids reverse potentialcontaminant",),
        roles={"id": "proteinids majorityproteinids sequence proteins"},
        annotations=_SITE_COLUMNS,
        values=(
            f"{_UNSPLIT}lfq intensity (.+)",
            f"{_UNSPLIT}reporter intensity corrected (.+)",
            rf"{_UNSPLIT}reporter intensity (\d.*)",
            f"{_UNSPLIT}intensity (.+)",
            "ibaq (?!peptides$)(.+)",
        ),
        flags=_get_flags("(majority)?proteinids"),
        scale="linear",
    ),
    Adapter(
        "TMT-Integrator",
        signature=("index", "referenceintensity maxpepprob"),
        roles={"id": "index"},
        annotations="peptide sequencewindow start end numberpsm spectrumnumber maxpepprob "
        "referenceintensity",
        values=("(.+)",),
        ignored="refd?int.+ gene protein(id|description)? entryname organism indistinguishable.+ "
        "mapped(genes|proteins) assignedmodification",
        flags=_get_flags("index protein"),
    ),
    Adapter(
        "FragPipe",
        signature=("protein", "proteinid entryname"),
        roles={"id": "index modifiedsequence peptidesequence protein"},
        annotations=f"peptide {_SITE_COLUMNS}",
        values=(
            "(.+) max ?lfq intensity",
            "(.+)(?<! unique)(?<! total)(?<! razor) intensity",
            "(.+) razor intensity",
        ),
        ignored=_FRAGPIPE_SUMMARIES,
        flags=_get_flags("protein"),
        scale="linear",
    ),
    # The protein.tsv of one experiment. Its only samples are TMT channels, under their own names.
    Adapter(
        "FragPipe",
        signature=("protein", "proteinid entryname", "(total|unique|razor)intensity"),
        roles={"id": "protein"},
        ignored=f"{_FRAGPIPE_SUMMARIES} (protein)?length (percent)?coverage .*probability "
        "proteinqvalue (sub)?group",
        flags=_get_flags("protein"),
        scale="linear",
    ),
    Adapter(
        "DIA-NN",
        signature=("proteingroup", "proteinids proteinnames genes firstproteindescription"),
        roles={"id": "precursorid proteingroup"},
        values=("(.+)",),
        ignored="protein(group|ids|names) genes firstproteindescription n(proteotypic)?sequences "
        "proteotypic (stripped|modified)sequence precursorcharge",
        flags=_get_flags("proteingroup"),
        scale="linear",
    ),
    Adapter(
        "Proteome Discoverer",
        signature=("accession masterproteinaccessions",),
        roles={"id": "accession (annotated)?sequence"},
        annotations="modifications positionsinmasterproteins",
        values=[
            rf"abundances?\W*{kind}[\W_]+(F\d+.*)" for kind in ("_*normalized", "", "_*scaled")
        ],
        flags=_get_flags("accession masterproteinaccessions"),
        scale="linear",
    ),
    # A MaxQuant table with renamed sample columns, recognised by its flags.
    Adapter(
        "MaxQuant",
        signature=("(majority)?proteinids aminoacid", " ".join(f.headers for f in _get_flags(""))),
        roles={"id": "proteinids majorityproteinids proteins"},
        annotations=_SITE_COLUMNS,
        flags=_get_flags("(majority)?proteinids"),
        scale="linear",
    ),
    # Any other table.
    Adapter("", signature=(), annotations=_SITE_COLUMNS, flags=[_CONTAMINANT]),
)
