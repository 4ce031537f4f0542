"""Setting up a checkout, and building what users install."""
