# Local hooks, so that the tools' versions are those of the `dev` extra in .venv.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: unsupported
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: unsupported
        types_or: [python, pyi, markdown]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: unsupported
        files: ^asktell_dmo/
        pass_filenames: false
      - id: reference
        name: API reference is current
        entry: .venv/bin/python -m tools.reference --check
        language: unsupported
        files: ^(asktell_dmo/|docs/api\.md|docs/reference/|tools/)
        pass_filenames: false
