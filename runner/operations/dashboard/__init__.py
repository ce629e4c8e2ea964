"""What the web page and the HTTP API ask for, beyond what the commands do."""
