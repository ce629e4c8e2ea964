"""Every decision: events and the time go in, instructions and changes of state come out, each with its reason.

May import timing and the model. The loop owns the clock, the database and the processes.
"""
