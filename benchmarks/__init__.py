"""Timings of flowrun beside its peers: `make bench`, or `make bench ONLY="fan chain"`."""
