"""Cron strings, phrases, mappings and RRULE, compiled to sets of times."""
