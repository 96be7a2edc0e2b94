"""The prefilter uses DuckDB to spare the judge the rows of a large table in which there is nothing to find.

Its one law: **it sets aside only what the judge would certainly pass.** That is

- a record that is unchanged, and that no item may be about, or
- an item and its one record, if the record holds exactly what the item asks.

It makes no findings, and it never decides that two different texts are equal. A text with another case,
accent, space or notation goes to the judge, together with everything that shares its key or its `match`.
A number, date or boolean that is stored as such has no spelling, so text in the plain notation stands for it.

A mistake in the other direction costs only time. So whenever SQL cannot be sure, the rows go to the judge,
and `CannotFilterError` sends it whole tables. `tests/prefilter/test_law.py` tests the law on random tasks.

The steps, in order:

1. `table_groups` chooses the tables that are worth filtering.
2. `equalities` finds the conditions of each effect that are simple equalities.
3. `row_hashes` reduces each record and item to a few hashes, with the SQL in `scan`, `cells` and
   `field_hashes`.
4. `joins` pairs each record with its baseline, and gives each item the values of its refs.
5. `select_rows` selects the records and items that the judge must see.
6. `sightings` notes the irreversible items that are set aside, for the run's history.
7. `slicing` cuts those into independent slices, if they are too many to hold.

`conditions` has the SQL for operators, which `operator_columns` applies to the `with` of an effect.
`checks` then sets aside the records that certainly offend no check.

Each verb, refs and crowds have SQL here only because a job in `benchmarks/speed` needs it.
At `begin` there is no work to pass yet. What is set aside then are the items that certainly fit the baseline.
"""
