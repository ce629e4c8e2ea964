"""The loop that joins the engine to a clock, the store and an executor, real or simulated."""
