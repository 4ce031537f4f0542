"""Setting up a checkout, and building the self-contained folder."""
