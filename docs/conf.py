"""Sphinx's settings, for ``make docs``. The site loads nothing from the network."""

import sys
from pathlib import Path

import manyarms

sys.path.append(str(Path(__file__).parent / "_ext"))

project = "manyarms"
author = "The manyarms developers"
release = manyarms.__version__

extensions = ["cyclopts.ext.sphinx", "myst_parser", "numpydoc", "sphinx.ext.autodoc", "name_links"]
myst_heading_anchors = 4
# It would turn the two hyphens of a flag into a dash.
smartquotes = False

default_role = "py:obj"
add_module_names = False
autodoc_member_order = "bysource"
# The docstrings describe the parameters, so only the type of the result is added.
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"manyarms {release}"
html_static_path = ["_static"]
html_css_files = ["manual.css"]
html_copy_source = False
html_show_copyright = False
