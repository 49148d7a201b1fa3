"""Small budgets and table helpers for the tests of comparisons."""

SMALL_BUDGET = {"population": 12, "first_generations": 4, "generations": 3, "changes": 2}
SMALL_COMPARISON = SMALL_BUDGET | {"progress": False, "runs": 2}


def drop_timing_columns(table):
    return table.drop(columns=[column for column in table if column.endswith("seconds")])
