"""SQLite and PostgreSQL, their locks, and the migrations."""
