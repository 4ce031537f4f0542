"""The Iteration tab. Every view draws one `RunScene`; the tab alone replaces it."""
