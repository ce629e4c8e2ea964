"""Run the external checks of conditions, off the loop."""
