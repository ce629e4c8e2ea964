"""What a person can ask or order, returned as plain data. Import each module only when it is needed."""
