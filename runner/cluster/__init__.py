"""Run attempts on other machines: the owner's side, the worker, and the upload of logs."""
