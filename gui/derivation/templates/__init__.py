"""The dialog that fits a common model to columns of a table, and fills in the form."""
