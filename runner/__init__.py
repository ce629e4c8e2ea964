"""flowrun: a declarative YAML workflow runner."""
