"""The Iteration tab. Every view draws one `Scene`; the tab alone replaces it."""
