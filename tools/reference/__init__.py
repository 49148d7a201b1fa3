"""Generate docs/reference from the docstrings. Run: python -m tools.reference [--check]"""
