"""The web page and the HTTP API: a thin front that may import only operations, model and timing."""
