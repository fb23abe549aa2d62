"""The questions that toolsift answers, one SQL file each, and the planner."""
