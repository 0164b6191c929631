"""What a simulation returns, and its tables, plots, frames and files.

``result`` has the classes. The methods that they share are functions of ``plots``, ``storage`` and
``exports``, which therefore import the classes only for annotations.
"""
