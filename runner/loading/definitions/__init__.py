"""From valid data to definitions, with their checks."""
