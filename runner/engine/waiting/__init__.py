"""What holds a run or a task back."""
