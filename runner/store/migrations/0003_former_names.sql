-- Each name that a workflow or task (`workflow/task`) has had, and the name under which its records are now.
CREATE TABLE former_names (
    name TEXT PRIMARY KEY,
    renamed_to TEXT NOT NULL
);
CREATE INDEX former_names_by_present ON former_names (renamed_to);
