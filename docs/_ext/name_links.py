"""Links `UCBAIR` and its like to the reference, so that the pages can stay plain Markdown."""

from docutils import nodes
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx

import manyarms


def link_names(app: Sphinx, page: nodes.document) -> None:
    for code in list(page.findall(nodes.literal)):
        name = code.astext().removesuffix("()")
        if name in manyarms.__all__ and isinstance(code.parent, nodes.paragraph):
            link = pending_xref(refdomain="py", reftype="obj", reftarget=f"manyarms.{name}")
            code.replace_self(link)
            link += code


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", link_names)
