"""The tables that only PostgreSQL has."""
