import inspect
import shutil
from pathlib import Path

from docutils import nodes
from sphinx import addnodes
from sphinx.util.nodes import make_refnode

import priorfree

project = "priorfree"
copyright = "the priorfree developers"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx-mathjax-offline"]
exclude_patterns = ["_build", "examples"]
html_theme = "furo"
html_title = "priorfree"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_search_scorer = str(Path(__file__).with_name("search-scorer.js"))
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
default_role = "code"
autodoc_default_options = {"members": True, "member-order": "bysource"}
autodoc_typehints = "none"
# Attributes are laid out as parameters are: several may share a line, and private aliases stay out.
napoleon_custom_sections = [("Attributes", "params_style")]
napoleon_attr_annotations = False
napoleon_use_param = False

# Public names that are also a column, an argument or a module. They are linked only after `pf.`.
HOMONYMS = {"complexity", "eight_schools", "fisher_information", "grade", "log", "pseudo_statistic"}


def _format_signature(app, what, name, item, options, signature, returns):
    """Sphinx would show a family's __new__, and the private arguments of a result."""
    if what != "class":
        return None
    names = inspect.signature(item.__init__).parameters
    if name == "priorfree.Family" or any(argument.startswith("_") for argument in names):
        return "", None
    if issubclass(item, priorfree.Family):
        bare = [argument.replace(annotation=argument.empty) for argument in names.values()]
        return str(inspect.Signature(bare[1:])), None
    return None


def _copy_figures(app):
    """Sphinx reads only what lies under docs/, and the gallery and the ledger lie beside it."""
    copy = Path(app.srcdir) / "figures"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(Path(app.srcdir).parent / "figures", copy)


def _rewrite_figure_links(app, page, source):
    source[0] = source[0].replace("](../figures/", "](figures/")
    source[0] = source[0].replace("](../../figures/", "](../figures/")
    source[0] = source[0].replace("](../../docs/", "](../../")
    if page.startswith("figures/") and not page.endswith("README"):  # A table of the gallery.
        source[0] = "---\norphan: true\n---\n" + source[0]


def _unlink_shapes(app, tree):
    """Sphinx would link each word of a type such as "array of shape (n, k)" to some attribute."""
    for link in list(tree.findall(addnodes.pending_xref)):
        if link.get("refdomain") == "py" and link["reftarget"].islower():
            link.replace_self(link.children)


def _find_api_name(code, objects, page):
    """The one entry that a piece of code names, if there is one."""
    text, called, _ = code.partition("(")
    if text.startswith(("pf.", "priorfree.")):
        return f"priorfree.{text.partition('.')[2]}"
    if page == "architecture" or text in HOMONYMS:  # That page names private code.
        return None
    if objects.get(f"priorfree.{text}") not in (None, "module"):
        return f"priorfree.{text}"
    # A bare word may be an argument or a column, so a method must be written as a call.
    if not (called or "_" in text or "." in text or text[:1].isupper()):
        return None
    if called and not text[:1].isupper():
        text = text.rpartition(".")[2]
    kinds = ("function", "class", "method")
    ending = f".{text.removeprefix('.')}"
    alike = [name for name, kind in objects.items() if kind in kinds and name.endswith(ending)]
    return alike[0] if len(alike) == 1 else None


def _link_names(app, tree, page):
    """Link code such as `pf.compare`, `FoldedT` or `posterior.assess(text)` to the API."""
    entries = app.env.domains["py"].objects
    objects = {name: entry.objtype for name, entry in entries.items() if not entry.aliased}
    for code in list(tree.findall(nodes.literal)):
        name = _find_api_name(code.astext(), objects, page)
        if name in objects and not isinstance(code.parent, nodes.reference | nodes.title):
            entry = entries[name]
            link = make_refnode(app.builder, page, entry.docname, entry.node_id, code.deepcopy())
            code.replace_self(link)


def setup(app):
    # The extension selects HTML output, whose formulas cannot be scaled to their column.
    app.config.mathjax_path = "mathjax/tex-svg-full.js"
    app.connect("builder-inited", _copy_figures)
    app.connect("source-read", _rewrite_figure_links)
    app.connect("doctree-read", _unlink_shapes)
    app.connect("doctree-resolved", _link_names)
    app.connect("autodoc-process-signature", _format_signature)
